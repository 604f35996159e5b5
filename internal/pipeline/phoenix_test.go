package pipeline_test

import (
	"testing"

	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/internal/pipeline"
)

// readPhoenix maps a file to a table whose key is (ID, SUB), and whose qualifiers are its columns' names.
func readPhoenix(t *testing.T, path, flags string, more ...phoenix.Column) outcome {
	t.Helper()
	table := &phoenix.Table{Name: "T", Key: []int{0, 1}, Columns: []phoenix.Column{
		{Name: "ID", Type: phoenix.Varchar, NotNull: true},
		{Name: "SUB", Type: phoenix.Varchar, Expression: "'s'", Default: []byte("s")},
	}}
	for _, c := range append([]phoenix.Column{{Name: "A", Family: "0", Type: phoenix.Varchar}}, more...) {
		c.Qualifier = []byte(c.Name)
		table.Columns = append(table.Columns, c)
	}
	if err := table.Prepare(); err != nil {
		t.Fatal(err)
	}
	o := options(t, flags, path)
	o.Phoenix = table
	return read(t, o, pipeline.Run{})
}

func TestPhoenixFieldsFindTheirColumns(t *testing.T) {
	want := []string{`k\x00s 0:A=v`, `k\x00s 0:_0=x`}
	for _, test := range []struct{ name, content, flags string }{
		{"a.csv", "id,a\nk,v\n", ``},
		{"a.csv", "ID,0.a\nk,v\n", ``},
		{"a.csv", "k,v\n", `"Fields":["Id","A"]`},
		{"a.csv", "key,b,c\nk,v,w\n", `"Column":{"KEY":["id"],"b":["a"]},"Exclude":["c"]`},
		{"a.csv", "id,a,b\nk,v,w\n", `"Select":["a"]`},
		{"a.csv", "id,a\nK,v\n", `"Set":{"ID":"{id|lower}"}`},
		{"a.csv", "id,a,op\nk,v,u\nj,w,skip\n", `"SkipIf":["op=skip"]`},
		{"a.jsonl", `{"id":"k","after":{"x":"v"}}`, `"Column":{"after.x":["A"]}`},
	} {
		t.Run(test.content, func(t *testing.T) { readPhoenix(t, file(t, test.name, test.content), test.flags).is(t, want...) })
	}
}

func TestPhoenixFieldsWithoutOneColumnEndTheJob(t *testing.T) {
	twins := []phoenix.Column{{Name: "B", Family: "X", Type: phoenix.Varchar}, {Name: "B", Family: "Y", Type: phoenix.Varchar}}
	rejecting := `"Rejects":"` + file(t, "rejects", "") + `"`
	readPhoenix(t, file(t, "a.csv", "id,c\nk,v\n"), rejecting).fails(t, `no column "c"`, "--exclude")
	readPhoenix(t, file(t, "a.jsonl", `{"id":"k","c":1}`), rejecting).fails(t, `no column "c"`)
	readPhoenix(t, file(t, "a.csv", "sub,a\nk,v\n"), rejecting).fails(t, "key column ID")
	readPhoenix(t, file(t, "a.csv", "id,b\nk,v\n"), ``, twins...).fails(t, "X.B or Y.B")
	readPhoenix(t, file(t, "a.csv", "id,a,c\nk,v,w\n"), `"Column":{"c":["a"]}`).fails(t, "both go to the column A")
	readPhoenix(t, file(t, "a.csv", "id,a\nk,v\n"), `"Column":{"a":["c"]}`).fails(t, "--column a=c", "no column")
	readPhoenix(t, file(t, "a.csv", "id,a\nk,v\n"), `"Column":{"c":["a"]}`).fails(t, "--column", `"c"`)
	readPhoenix(t, file(t, "a.cells", ""), `"Format":"cells"`).fails(t, "--table")
}

func TestPhoenixTellsNullFromLeftOut(t *testing.T) {
	readPhoenix(t, file(t, "a.jsonl", `{"id":"j"}`+"\n"+`{"id":"k","a":null}`+"\n"+`{"id":"l","a":"-"}`), `"Null":["-"]`).is(t,
		`j\x00s 0:_0=x`, `k\x00s 0:A= DeleteColumn`, `k\x00s 0:_0=x`, `l\x00s 0:A= DeleteColumn`, `l\x00s 0:_0=x`)
	readPhoenix(t, file(t, "a.jsonl", `{"a":"v"}`), ``).fails(t, "line 1", "ID", "VARCHAR NOT NULL")
	required := phoenix.Column{Name: "B", Family: "0", Type: phoenix.Integer, NotNull: true}
	readPhoenix(t, file(t, "a.csv", "id,b\nk,\n"), ``, required).fails(t, "line 2", "B", "INTEGER NOT NULL")
}

func TestPhoenixWarnsOfSecondsReadAsMilliseconds(t *testing.T) {
	date := phoenix.Column{Name: "B", Family: "0", Type: phoenix.Date}
	readPhoenix(t, file(t, "a.csv", "id,b\nk,1700000000\n"), ``, date).warns(t, "line 2", "looks like seconds", "--timestamp-unit")
}

func TestPhoenixBinaryIsBase64UnlessDeclared(t *testing.T) {
	binary := phoenix.Column{Name: "B", Family: "0", Type: phoenix.Varbinary}
	for flags, want := range map[string]string{``: `\xEB^\xB6`, `"Type":{"b":"hex"}`: "ab", `"Type":{"b":"binary"}`: "6162"} {
		readPhoenix(t, file(t, "a.csv", "id,b\nk,6162\n"), flags, binary).is(t, `k\x00s 0:B=`+want, `k\x00s 0:_0=x`)
	}
}

func TestAPhoenixDeleteNeedsOnlyTheTemplatesOfItsKey(t *testing.T) {
	deleting := file(t, "a.jsonl", `{"op":"d","id":"k","b":"x"}`)
	for _, flags := range []string{`"Set":{"a":"{b|mod:3}"}`, `"Set":{"c":"{b|mod:3}"},"Column":{"c":["a"]}`} {
		readPhoenix(t, deleting, `"DeleteIf":["op=d"],`+flags).is(t, `k\x00s 0:= DeleteFamily`)
		readPhoenix(t, file(t, "b.jsonl", `{"op":"u","id":"k","b":"x"}`), `"DeleteIf":["op=d"],`+flags).fails(t, "line 1", "b")
	}
	// Without its value SUB would get its default, and another row would go.
	for _, flags := range []string{`"Set":{"sub":"{b|mod:3}"}`, `"Set":{"c":"{b|mod:3}"},"Column":{"c":["sub"]}`} {
		readPhoenix(t, deleting, `"DeleteIf":["op=d"],`+flags).fails(t, "line 1", "b")
	}
}
