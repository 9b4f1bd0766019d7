package vet

import (
	"fmt"
	"path/filepath"
)

// A program is what matters of one package: where pointers and functions flow, what is read and
// written, and in which order. Its fields are exported for the drivers that store facts.
type program struct {
	Functions []*function
	Methods   map[string]string // the function for a type's name, a space and a method's name
	Starts    []string          // the functions that run by themselves, in order
	UsesRDD   bool
}

func (*program) AFact() {}

func (*program) String() string { return "program" }

// A function's registers start with its parameters, from 1, and then its captured variables.
type function struct {
	Name       string
	Parameters int
	Captures   []string // how a message names each
	Registers  int
	Code       []instruction
	Opens      bool // it calls rdd.Main, rdd.Init or rdd.NewApp
	Drives     bool // it is given an App or an RDD, and so runs in the driver after rdd.Main began
}

// A register holds a value. Register 0 stands for every value that holds no pointer or function.
type register int

type instruction struct {
	Op     opcode
	Result register
	Args   []register
	Name   string
	At     place
	Next   []int  // opJump
	Effect effect // calls
}

type opcode int

const (
	opAllocate  opcode = iota // a pointer to new memory, which is the variable Name if that is set
	opGlobal                  // a pointer to the package variable Name
	opClosure                 // the function Name, capturing Args
	opType                    // the mark that an interface holds the type Name
	opCopy                    // any of Args
	opField                   // the field Name of the struct Args[0]
	opStruct                  // a struct whose field Name is Args[0]
	opAddress                 // a pointer to the field Name of what Args[0] points to
	opLoad                    // reads what Args[0] points to
	opStore                   // writes Args[1] where Args[0] points
	opOverwrite               // opStore of a computed value to a whole variable
	opLink                    // opStore that changes nothing which the program could see before
	opCall                    // the function Name
	opApply                   // the function Args[0]
	opInvoke                  // the method Name of the interface Args[0]
	opJump
	opReturn
)

// An effect is what a call does if the callee's code is not at hand.
type effect struct {
	Operation string     // the name of the function of package rdd that is called
	Ships     bool       // functions among the arguments run in tasks
	Writes    []register // it changes what these point to
	Ignores   []register // it does not show the caller what these point to
	Flag      register   // it makes what this points to the value of a standard flag
}

// A place is a position in the source. Line is 0 in code that the compiler supplies.
type place struct {
	File         string
	Line, Column int
	Accepted     bool
}

func (p place) String() string { return fmt.Sprintf("%s:%d", filepath.Base(p.File), p.Line) }

// bound is the function that rdd.Bind returns.
var bound = &function{
	Name: "rdd.Bind", Parameters: 1, Captures: []string{"the argument of rdd.Bind", ""}, Registers: 5,
	Code: []instruction{{Op: opApply, Result: 4, Args: []register{3, 2, 1}}, {Op: opReturn, Args: []register{4}}},
}
