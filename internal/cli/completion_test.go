package cli

import (
	"strings"
	"testing"
)

func TestCandidates(t *testing.T) {
	parser, _, err := newParser(commands)
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"imp":                            "import importtsv",
		"--verbose pu":                   "put",
		"--ver":                          "--verbose --version",
		"nonsense --":                    "",
		"import ":                        completePaths,
		"import --dry-run ":              completePaths,
		"import --row-k":                 "--row-key --row-key-expr",
		"import --no-cr":                 "--no-create",
		"import --out h":                 completePaths,
		"import --job ":                  completePaths,
		"import --table ":                "",
		"import --regions ":              "",
		"import -D ":                     "",
		"import --compression ":          "none gz snappy lz4 zstd",
		"import --compression=s":         "snappy",
		"import --compression = s":       "snappy",
		"import --zstd-framing =":        "plain block",
		"import --key-format ":           "plain ordered",
		"import --empty ":                "skip keep keep-text delete",
		"import --compression = gz --dr": "--dry-run",
		"put --bloom row":                "row rowcol rowprefix_fixed_length",
		"write --zoo":                    "",
		"write --bloom ":                 "none row rowcol rowprefix_fixed_length",
		"completion ":                    "bash zsh fish",
	} {
		var names []string
		for _, candidate := range candidates(parser.Model.Node, strings.Split(line, " ")) {
			name, _, _ := strings.Cut(candidate, "\t")
			names = append(names, name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("after %q come %q, want %q", line, got, want)
		}
	}
}
