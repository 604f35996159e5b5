package hfile_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "users")

	w, err := hfile.Create(path, hfile.Options{Compression: hfile.Snappy, Encoding: hfile.FastDiff})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Abort()
	for _, row := range []string{"ada", "bob", "cy"} {
		cell := keyvalue.Cell{
			Row: []byte(row), Family: []byte("cf"), Qualifier: []byte("q"), Timestamp: 5, Type: keyvalue.Put, Value: []byte("v"),
		}
		if err := w.Append(cell); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := hfile.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	cells := r.Scan()
	for cells.SeekRow([]byte("b")); cells.Next(); {
		fmt.Println(cells.Cell())
	}
	if err := cells.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// bob/cf:q/5/Put
	// cy/cf:q/5/Put
}
