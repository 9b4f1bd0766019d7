// Package rdd stands in for the real one, with the same signatures.
package rdd

import (
	"context"
	"iter"
)

type (
	App                struct{}
	Task               struct{}
	common[T any]      struct{ node *int }
	RDD[T any]         struct{ common[T] }
	Parent[T any]      struct{}
	Accumulator[T any] struct{ handle *T }
	Broadcast[T any]   struct{ handle *T }
)

func Main(func(context.Context, *App) error)                  {}
func Init()                                                   {}
func NewApp(context.Context, map[string]string) (*App, error) { return nil, nil }
func Bind[A, T, U any](A, func(A, T) U) func(T) U             { return nil }
func Narrow[T any](RDD[T], func(int) []int) (_ Parent[T])     { return }

func (*App) Parallelize[T any]([]T) (_ RDD[T])     { return }
func (*App) Counter(string) (_ Accumulator[int64]) { return }
func (*App) Broadcast[T any](T) (_ Broadcast[T])   { return }

func (Accumulator[T]) Add(T)        {}
func (Accumulator[T]) Value() (_ T) { return }
func (Broadcast[T]) Value() (_ T)   { return }

func (RDD[T]) Map[U any](func(T) U) (_ RDD[U])                                         { return }
func (RDD[T]) FlatMapSeq[U any](func(T) iter.Seq[U]) (_ RDD[U])                        { return }
func (RDD[T]) Filter(func(T) bool) (_ RDD[T])                                          { return }
func (RDD[T]) MapPartitions[U any](func(*Task, iter.Seq[T], func(U)) error) (_ RDD[U]) { return }

func (common[T]) Foreach(context.Context, func(T)) error { return nil }
func (common[T]) Count(context.Context) (int64, error)   { return 0, nil }
func (common[T]) Collect(context.Context) ([]T, error)   { return nil, nil }
