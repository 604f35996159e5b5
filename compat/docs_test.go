package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	localLink   = regexp.MustCompile(`\]\(([^:#) ]*)(?:#([^)]*))?\)`)
)

func proseOf(t *testing.T, page string) string {
	t.Helper()
	return fencedBlock.ReplaceAllString(string(readFile(t, page)), "")
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(proseOf(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	readme := filepath.Join(root, "README.md")
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	check(t, err)
	for _, page := range pages {
		if !strings.Contains(proseOf(t, readme), "docs/"+filepath.Base(page)) {
			t.Errorf("the README does not link to %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range localLink.FindAllStringSubmatch(proseOf(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}
