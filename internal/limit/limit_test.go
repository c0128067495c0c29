package limit

import (
	"flag"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/errs"
)

var update = flag.Bool("update", false, "rewrite the table in docs/limits.md")

// formatTable lists each constant with its value and its comment.
func formatTable(t *testing.T) string {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	files, out := token.NewFileSet(), "| Limit | Value | What it is |\n|---|--:|---|\n"
	for _, name := range names {
		file, err := parser.ParseFile(files, name, nil, parser.ParseComments)
		require.NoError(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].IsExported() {
				result, err := types.Eval(files, nil, token.NoPos, types.ExprString(spec.Values[0]))
				require.NoError(t, err)
				n, _ := constant.Uint64Val(result.Value)
				value := fmt.Sprint(n)
				if n > 1<<14 && bits.OnesCount64(n) == 1 {
					value = fmt.Sprint("2^", bits.TrailingZeros64(n))
				}
				meaning := strings.Join(strings.Fields(spec.Doc.Text())[2:], " ") // after "Name is"
				out += fmt.Sprintf("| %s | %s | %s |\n", spec.Names[0], value, strings.ToUpper(meaning[:1])+meaning[1:])
			}
			return true
		})
	}
	return out
}

func TestLimits_ListedInManual(t *testing.T) {
	const path = "../../docs/limits.md"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	actual := strings.ReplaceAll(string(page), "\r", "")
	expected := regexp.MustCompile(`\| Limit \|.*\n(\|.*\n)*`).ReplaceAllLiteralString(actual, formatTable(t))
	require.Contains(t, expected, "| States | 2^25 |")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(expected), 0o600))
		return
	}
	require.Equal(t, expected, actual, "run: go test ./internal/limit -update")
}

func TestCheckResult_Boundaries(t *testing.T) {
	const bitsEach = 1024 - IntOverheadBits
	require.NoError(t, CheckResult("it", float64(ResultBits/1024), bitsEach))
	require.ErrorIs(t, CheckResult("it", float64(ResultBits/1024)+1, bitsEach), errs.ErrTooLarge)
	require.NoError(t, CheckResult("it", States, 64))
	require.ErrorIs(t, CheckResult("it", 1, NumberBits+1), errs.ErrTooLarge)
	require.ErrorIs(t, CheckResult("it", 0, math.Inf(1)), errs.ErrTooLarge)
}

func TestRats_CountsOverhead(t *testing.T) {
	require.NoError(t, CheckRats("it", float64(ResultBits/RatOverheadBits), 0))
	require.ErrorIs(t, CheckRats("it", float64(ResultBits/RatOverheadBits+1), 0), errs.ErrTooLarge)
}
