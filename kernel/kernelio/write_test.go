package kernelio_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

var exactFormats = []kernelio.Format{kernelio.CSV, kernelio.TSV, kernelio.JSON, kernelio.PRISM}

var awkwardNames = []string{
	"=1+1", "+1", "-1", "@a", "'", `'"a"`, `say "a"`, `"a"`, "<b>&amp;", `a\n`, "a\r\nb", " a", "a\t", "", "0", "1", "0.5", "1/2",
	"a;=1", "a,1,2,3,4", "a 1 2 3 4", "NA", "Total", "from", "# a", "exactmc kernel 1", "\x00", "\ufeff", "雨", "a", "A",
}

func writeToString(t require.TestingT, format kernelio.Format, m *kernelio.Model) string {
	var file bytes.Buffer
	require.NoError(t, kernelio.Write(&file, format, m))
	return file.String()
}

// requireRoundTrip compares the kernels as they are held, which is in lowest terms.
func requireRoundTrip(t require.TestingT, k *kernel.Kernel) {
	for _, format := range exactFormats {
		text := writeToString(t, format, &kernelio.Model{Kernel: k})
		back, err := read(format, text, kernelio.Strict())
		require.NoError(t, err, "%.2000s", text)
		require.Equal(t, kernelio.AsWritten, back.Repair.Step)
		require.Equal(t, k.Names(), back.Names, "%.2000s", text)
		require.Equal(t, k.Len(), back.Kernel.Len())
		for i := range k.Len() {
			for j, p := range k.Row(i) {
				require.Zero(t, p.Cmp(back.Kernel.At(i, j)), "%.2000s", text)
			}
		}
	}
}

func TestWrite_RoundTrip(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		k := testutil.Must(kernel.New(testutil.Rows(6).Draw(t, "rows")))
		requireRoundTrip(t, k)
		name := rapid.OneOf(rapid.SampledFrom(awkwardNames), rapid.String())
		names := rapid.SliceOfNDistinct(name, k.Len(), k.Len(), rapid.ID).Draw(t, "names")
		requireRoundTrip(t, testutil.Must(k.WithNames(names)))
	})
}

func newCycle(n int) *kernel.Kernel {
	entries := make([]kernel.Entry, n)
	for i := range entries {
		entries[i] = kernel.Entry{From: i, To: (i + 7) % n, P: big.NewRat(1, 1)}
	}
	return testutil.Must(kernel.NewSparse(n, entries))
}

func TestWrite_LargeKernelAsEdgeList(t *testing.T) {
	k, names := newCycle(1001), make([]string, 1001)
	for i := range names {
		names[i] = strconv.Itoa(2000 - i)
	}
	require.True(t, strings.HasPrefix(writeToString(t, kernelio.CSV, &kernelio.Model{Kernel: k}),
		"from,to,probability (exactmc kernel 1)\n0,7,1\n"))
	requireRoundTrip(t, k)
	requireRoundTrip(t, testutil.Must(k.WithNames(names)))
	copy(names, awkwardNames)
	requireRoundTrip(t, testutil.Must(k.WithNames(names)))
}

func TestWrite_EscapesNames(t *testing.T) {
	m := &kernelio.Model{Kernel: newCycle(len(awkwardNames)), Names: awkwardNames}
	rows, err := csv.NewReader(strings.NewReader(writeToString(t, kernelio.CSV, m))).ReadAll()
	require.NoError(t, err)
	for i, row := range rows[1:] {
		require.Regexp(t, `^['\pL]`, row[0], "a spreadsheet would not show it as text")
		require.Equal(t, row[0], rows[0][1+i])
	}
	var object struct{ Names []string }
	require.NoError(t, json.Unmarshal([]byte(writeToString(t, kernelio.JSON, m)), &object))
	require.Equal(t, awkwardNames, object.Names)
	diagram := writeToString(t, kernelio.DOT, m)
	for _, label := range []string{`"=1+1"`, `"say \"a\""`, `"<b>&amp;amp;"`, `"a\\n"`, `"\\x00"`} {
		require.Contains(t, diagram, "[label="+label+"];\n")
	}
}

// newVersion1Model is the model in testdata/v1.*.
func newVersion1Model() *kernelio.Model {
	return &kernelio.Model{
		Kernel: testutil.Must(kernel.New(exactmc.Mat(`
			1/4 3/4 0 0 0
			1/3 0 1/3 0 1/3
			0 0 0 1 0
			0 0 1 0 0
			0 0 0 0 1`))),
		Names:   []string{"start", "=1+1", `say "hi"`, "<b>&amp;", " Nuée"},
		Labels:  map[string][]int{"init": {0}, "done": {2, 4}, "never": {}},
		Rewards: map[string][]*big.Rat{"cost": exactmc.Vec("1 -2.5 0 0 1/3")},
	}
}

// Files of version 1 must read indefinitely, so these are never written again.
func TestReadFile_Version1(t *testing.T) {
	expected := newVersion1Model()
	for _, ext := range []string{"csv", "json", "tra"} {
		m, err := kernelio.ReadFile("testdata/v1." + ext)
		require.NoError(t, err)
		require.Equal(t, formatKernel(expected.Kernel), formatKernel(m.Kernel))
		require.Equal(t, expected.Names, m.Names)
		if ext != "csv" {
			require.Equal(t, expected.Labels, m.Labels)
			require.Equal(t, formatRewards(expected), formatRewards(m))
		}
	}
	edgeList := testutil.Must(kernelio.ReadFile("testdata/v1-long.csv"))
	require.Equal(t, "0 1; 1/3 2/3", formatKernel(edgeList.Kernel))
	require.Equal(t, []string{"2", "1"}, edgeList.Names)

	marshaled := testutil.Must(testutil.Must(expected.Kernel.WithNames(expected.Names)).MarshalText())
	require.Equal(t, strings.ReplaceAll(string(testutil.Must(os.ReadFile("testdata/v1.tra"))), "\r\n", "\n"), string(marshaled))

	dir := t.TempDir()
	for _, ext := range []string{"csv", "json", "dot"} {
		require.NoError(t, kernelio.WriteFile(filepath.Join(dir, "v1."+ext), expected))
	}
	files := testutil.Must(os.ReadDir(dir))
	require.Len(t, files, 3)
	for _, file := range files {
		golden := strings.ReplaceAll(string(testutil.Must(os.ReadFile(filepath.Join("testdata", file.Name())))), "\r\n", "\n")
		require.Equal(t, golden, string(testutil.Must(os.ReadFile(filepath.Join(dir, file.Name())))))
	}
}

func TestWriteFile_RejectsStaleSidecars(t *testing.T) {
	dir, m := t.TempDir(), newVersion1Model()
	path := filepath.Join(dir, "k.tra")
	m.Rewards["time"] = exactmc.Vec("1 1 1 1 0")
	for range 2 {
		require.NoError(t, kernelio.WriteFile(path, m))
	}
	require.Equal(t, formatRewards(m), formatRewards(testutil.Must(kernelio.ReadFile(path))))

	require.ErrorContains(t, kernelio.WriteFile(path, &kernelio.Model{Kernel: newCycle(5)}),
		"k1.srew would be read as part of the new k.tra")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := kernelio.WithContext(exactmc.WithProgress(ctx, func(exactmc.Progress) { cancel() }))
	require.ErrorIs(t, kernelio.WriteFile(path, &kernelio.Model{Kernel: newCycle(5), Rewards: m.Rewards}, stop), context.Canceled)
	require.Equal(t, formatKernel(m.Kernel), formatKernel(testutil.Must(kernelio.ReadFile(path)).Kernel))
	require.Len(t, testutil.Must(os.ReadDir(dir)), 5)
}

func TestWriteFile_PreservesOtherFiles(t *testing.T) {
	dir, m := t.TempDir(), newVersion1Model()
	path := filepath.Join(dir, "k.tra")
	m.Rewards["time"] = exactmc.Vec("1 1 1 1 0")
	require.NoError(t, kernelio.WriteFile(path, m))
	require.ErrorContains(t, kernelio.WriteFile(filepath.Join(dir, "k1.tra"), newVersion1Model()), "k1.srew belongs to the model k.tra")

	require.NoError(t, os.Remove(filepath.Join(dir, "k.lab")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "k.lab"), 0o700))
	for range 8 { // the files are written in any order
		require.ErrorContains(t, kernelio.WriteFile(path, &kernelio.Model{Kernel: newCycle(5), Rewards: m.Rewards}), "it is a directory")
	}
	back := testutil.Must(kernelio.ReadFile(path))
	require.Equal(t, formatKernel(m.Kernel), formatKernel(back.Kernel))
	require.Equal(t, formatRewards(m), formatRewards(back))
}

func TestWriteFile_PreservesPermissions(t *testing.T) {
	path := filepath.Join(writeTempFiles(t, map[string]string{"k.csv": "1"}), "k.csv")
	require.NoError(t, os.Chmod(path, 0o666)) //nolint:gosec // wider than a usual umask leaves
	mode := testutil.Must(os.Stat(path)).Mode()
	require.NoError(t, kernelio.WriteFile(path, newVersion1Model()))
	require.Equal(t, mode, testutil.Must(os.Stat(path)).Mode())
}
