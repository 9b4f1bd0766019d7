package main // want package:"program" `warning: .* only a part of it was checked`

import "github.com/iskra-engine/iskra/rdd"

func main() { rdd.Init() }
