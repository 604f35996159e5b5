package main

import (
	"context"
	"os"

	"github.com/hfilekit/hfilekit"
)

func init() {
	register(command{
		name: "scan", help: "Print a table's rows as JSON Lines, typed by the catalog.", scope: "scan",
		run: func(ctx context.Context, in *invocation) error {
			_, err := hfilekit.Scan(ctx, in.job, os.Stdout)
			return err
		},
	})
}
