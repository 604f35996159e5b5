package hfilekit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hfilekit/hfilekit"
)

func ExampleOpenPutter() {
	ctx := context.Background()
	p, err := hfilekit.OpenPutter(ctx, hfilekit.Job{Table: "users", RowKey: []string{"id"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := p.Put(ctx, hfilekit.Record{"id": "ada", "visits": 3}); err != nil {
		log.Print(err)
	}
	absent := hfilekit.Condition{Family: []byte("cf"), Qualifier: []byte("owner")}
	outcome, err := p.PutIf(ctx, hfilekit.Record{"id": "desk-7", "owner": "ada"}, absent)
	fmt.Println(outcome, err)
	if _, err := p.Close(ctx); err != nil {
		log.Fatal(err)
	}
}
