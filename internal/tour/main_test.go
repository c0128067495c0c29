package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
)

func runTour(ctx context.Context, terminal bool, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(ctx, args, &out, &errs, terminal)
	return out.String(), errs.String(), status
}

func requireAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.Contains(t, text, part)
	}
}

func TestRun_PrintsExamples(t *testing.T) {
	stdout, stderr, status := runTour(t.Context(), false)
	require.Zero(t, status)
	require.Empty(t, stderr)
	requireAll(t, stdout, "499/100*(1 - (499/500)^100)", "+0.905352", "10000/99", "101.01", "Phi(sqrt(2)) - 1/2", "+0.42135",
		"Its exact stationary distribution took", "State 0 has probability 0.001")
}

func writeFile(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestRun_ReportsOnFile(t *testing.T) {
	dir := t.TempDir()
	stdout, _, status := runTour(t.Context(), false, writeFile(t, dir, "weather.csv", ",dry,wet\ndry,0.8333,0.1666\nwet,0.5,0.5\n"))
	require.Zero(t, status)
	requireAll(t, stdout, "2 states", "Repair: rounded", "The stationary distribution, with period 1", `state "dry": `)

	writeFile(t, dir, "coin.lab", "0=\"init\" 1=\"heads\" 2=\"over\"\n1: 0\n0: 1 2\n2: 2\n")
	stdout, _, status = runTour(t.Context(), false, writeFile(t, dir, "coin.tra", "3 5\n0 0 1\n1 0 0.25\n1 1 0.25\n1 2 0.5\n2 2 1\n"))
	require.Zero(t, status)
	requireAll(t, stdout, "of which 2 closed",
		"Absorption from state 1:\n  absorbed in state 2: 2/3 = 0.666666666667\n",
		"\"heads\" from state 1:\n  probability: 1/3 = 0.333333333333\n  mean steps: infinite", "mean steps: 4/3")
}

func TestRun_AppliesFlags(t *testing.T) {
	for _, c := range []struct{ flags, text, expected string }{
		{"-counts", "1,3\n3,1\n", "state 0: 1/2"},
		{"-transpose", "0.5,1\n0.5,0\n", "state 0: 2/3"},
		{"-allow-miss 0.01", "0.33,0.66\n1,0\n", "state 0: 3/5"},
		{"-encoding windows-1252", ",\xe9,b\n\xe9,0,1\nb,1,0\n", `state "é": 1/2`},
		{"-counts -source-rows", "to,a,b\na,1,1\nb,2,0\n", `state "a": 2/3`},
		{"-counts -decimal-mark ,", "1.000;1000\n1;0\n", "state 0: 2/3"},
		{"-counts -layout edge-list", "1,1,1\n1,2,1\n2,1,7\n", `state "1": 2/3`},
		{"-counts -exact-names", "from,to,n\nsun,Sun,1\nSun,sun,1\n", `state "Sun": 1/2`},
		{"-edge-columns t0,t1,x -strict", "t1,t0,x\na,a,0.5\nb,a,0.5\na,b,1\n", `state "a": 2/3`},
		{"-add-absorbing-states -drop-states NR", ",A,B,D,NR\nA,45,0,45,10\nB,20,40,20,20\n",
			"Absorption from state \"B\":\n  absorbed in state \"D\": 1\n  mean steps: 3\n"},
	} {
		path, flags := writeFile(t, t.TempDir(), "k.csv", c.text), strings.Fields(c.flags)
		for _, args := range [][]string{append(flags, path), append([]string{path}, flags...)} {
			stdout, stderr, status := runTour(t.Context(), false, args...)
			require.Zero(t, status, stderr)
			require.Contains(t, stdout, c.expected)
		}
	}
}

// From state i of a fair walk on 0..n, absorption in n has probability i/n, and the mean time is i(n-i).
func TestRun_EnclosesLargeModel(t *testing.T) {
	const n = 900
	text := "dtmc\n- 300 -\n"
	for i := 1; i < n; i++ {
		text += fmt.Sprintf("%d %d 0.5\n%[1]d %[3]d 0.5\n", i, i-1, i+1)
	}
	dir := t.TempDir()
	writeFile(t, dir, "walk.lab", "#DECLARATION\nwon\n#END\n900 won\n")
	stdout, stderr, status := runTour(t.Context(), false, "-add-absorbing-states", writeFile(t, dir, "walk.tra", text))
	require.Zero(t, status, stderr)
	requireAll(t, stdout, "proved enclosures", "absorbed in state 900: 0.333333333333\n  mean steps: 180000\n",
		"probability: 0.333333333333\n  mean steps: infinite")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("the disk is full") }

func TestRun_NamesErrorCause(t *testing.T) {
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{[]string{filepath.Join(t.TempDir(), "absent.tra")}, failed, "absent.tra"},
		{[]string{writeFile(t, t.TempDir(), "slip.csv", "0.5,0.4\n0.5,0.5\n")}, failed, "invalid input"},
		{[]string{"a.tra", "b.tra"}, misused, "usage"},
		{[]string{"-counts"}, misused, "0 model files"},
		{[]string{"-encoding", "x", "a.csv"}, misused, "-encoding"},
		{[]string{"-layout", "x", "a.csv"}, misused, "must be edge-list"},
		{[]string{"-edge-columns", "a,b", "a.csv"}, misused, "must be 3 headings"},
		{[]string{writeFile(t, t.TempDir(), "counts.csv", "1,3\n5,2\n")}, failed, "\n  -counts: "},
		{[]string{"-x"}, misused, "usage"},
	} {
		_, stderr, status := runTour(t.Context(), false, c.args...)
		require.Equal(t, c.status, status, c.args)
		require.Contains(t, stderr, c.message)
	}
	stdout, _, status := runTour(t.Context(), false, "-h")
	requireAll(t, stdout, usage, "-add-absorbing-states", "-encoding charset")
	require.Zero(t, status)
	require.Equal(t, failed, run(t.Context(), nil, fullDisk{}, io.Discard, false))
}

func TestRun_StopsOnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	stdout, stderr, status := runTour(exactmc.WithProgress(ctx, func(exactmc.Progress) { interrupt() }), false)
	require.Equal(t, interrupted, status)
	require.Equal(t, "tour: interrupted\n", stderr)
	require.NotContains(t, stdout, "== 2.")
}

func TestProgress_OnlyOnTerminal(t *testing.T) {
	defer func(usual time.Duration) { pause = usual }(pause)
	pause = 0
	_, stderr, _ := runTour(t.Context(), true)
	require.Contains(t, stderr, "\revaluating stages: 0 of at most 7")
	require.Regexp(t, `\r +\r$`, stderr)
	_, stderr, _ = runTour(t.Context(), false)
	require.Empty(t, stderr)
}
