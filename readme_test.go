package exactmc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
)

// Each Go block in the README is a whole file: a program, with its output in the next block, or a test.
func TestREADMECodeRuns(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(string(readme), "\r", ""), -1)
	run := func(verb, name, code string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(code), 0o600))
		output, err := exec.Command("go", verb, path).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	programs := 0
	for k, block := range blocks {
		switch language, code := block[1], block[2]; {
		case language != "go":
		case strings.HasPrefix(code, "package main"):
			require.Equal(t, blocks[k+1][2], run("run", "main.go", code))
			programs++
		default:
			require.NotContains(t, run("test", "readme_test.go", code), "no tests to run")
		}
	}
	require.Positive(t, programs)
}

func TestManual_LinksAndSourcePathsExist(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	readPage := func(path string) string { return string(testutil.Must(os.ReadFile(path))) }
	for _, page := range append(pages, "README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(readPage(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			require.FileExists(t, target, "linked from %s", page)
			if link[2] != "" {
				headings := regexp.MustCompile(`[^\w \n#-]`).ReplaceAllString(strings.ToLower(readPage(target)), "")
				assert.True(t, strings.Contains(strings.ReplaceAll(headings, " ", "-"), "#-"+link[2]+"\n"), "%s links to %s", page, link[0])
			}
		}
	}
	for _, source := range regexp.MustCompile("`([a-z/_]+/[a-z_]+\\.go)`").FindAllStringSubmatch(readPage("docs/algorithms.md"), -1) {
		assert.FileExists(t, filepath.Join("internal", source[1]))
	}
}
