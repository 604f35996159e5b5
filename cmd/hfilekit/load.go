package main

import "github.com/hfilekit/hfilekit"

func describeLoad(s hfilekit.Summary) string { return counts(s) }

func describeTableCheck(s hfilekit.Summary) string { return counts(s) }
