// Load is the smallest program that holds package image.
package main

import "github.com/iskra-engine/iskra/internal/image"

func main() {
	if _, err := image.Load(); err != nil {
		panic(err)
	}
}
