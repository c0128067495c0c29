package kernelio_test

import (
	"io"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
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

// The number syntax that PRISM parses in its exact mode, and in its other modes.
const (
	exactNumber   = `-?\d+([./]\d+)?`
	decimalNumber = `-?\d+(\.\d+)?(e[-+]\d+)?`
)

// requireImportable checks the files of the model k.tra against the rules of PrismExplicitImporter in PRISM 4.10.1:
// a header on the first line, single spaces, labels that are distinct identifiers numbered from 0, and an initial state.
func requireImportable(t require.TestingT, directory, number string) {
	readText := func(path string) string { return string(testutil.Must(os.ReadFile(path))) }
	require.Regexp(t, `^\d+ \d+\n(\d+ \d+ `+number+`\n)+$`, readText(filepath.Join(directory, "k.tra")))
	for _, path := range testutil.Must(filepath.Glob(filepath.Join(directory, "*.srew"))) {
		require.Regexp(t, `^\d+ \d+\n(\d+ `+number+`\n)*$`, readText(path))
	}
	labels := readText(filepath.Join(directory, "k.lab"))
	require.Regexp(t, `^0="init"( \d+="[_a-zA-Z]\w*")*\n(\d+:( \d+)+\n)+$`, labels)
	require.Regexp(t, `: 0\b`, labels)
	declared := map[string]bool{}
	for index, match := range regexp.MustCompile(`(\d+)="(\w+)"`).FindAllStringSubmatch(labels, -1) {
		require.Equal(t, strconv.Itoa(index), match[1])
		require.False(t, declared[match[2]], labels)
		declared[match[2]] = true
	}
}

func TestWriteFile_PRISMIsImportableAndLossless(t *testing.T) {
	root := t.TempDir()
	collidingNames := []string{"init", "init_2", "deadlock", "default", "1", "2", "_1", "a b", "a-b", "a_b", "a_b_2", "\xff"}
	name := rapid.OneOf(rapid.SampledFrom(collidingNames), rapid.SampledFrom(awkwardNames))
	testutil.Check(t, func(t *rapid.T) {
		k := testutil.Must(kernel.New(testutil.Rows(4).Draw(t, "rows")))
		n := k.Len()
		reward := rapid.Map(rapid.Int64Range(-7, 7), func(x int64) *big.Rat { return big.NewRat(x, 6) })
		expected := &kernelio.Model{
			Kernel:  k,
			Labels:  rapid.MapOfN(name, rapid.SampledFrom([][]int{{}, {0}, {n - 1}}), 1, 8).Draw(t, "labels"),
			Rewards: rapid.MapOfN(name, rapid.SliceOfN(reward, n, n), 0, 2).Draw(t, "rewards"),
		}
		if rapid.Bool().Draw(t, "named") {
			expected.Names = rapid.SliceOfNDistinct(name, n, n, rapid.ID).Draw(t, "names")
		}
		directory := testutil.Must(os.MkdirTemp(root, "")) //nolint:usetesting // rapid.T has no TempDir
		path := filepath.Join(directory, "k.tra")
		require.NoError(t, kernelio.WriteFile(path, expected))
		requireImportable(t, directory, exactNumber)
		actual, err := kernelio.ReadFile(path, kernelio.Strict())
		require.NoError(t, err)
		require.Equal(t, formatKernel(k), formatKernel(actual.Kernel))
		require.Equal(t, expected.Names, actual.Names)
		require.Equal(t, expected.Labels, actual.Labels)
		require.Equal(t, formatRewards(expected), formatRewards(actual))
	})
}

func TestWriteFile_NameTableOnlyWhenNeeded(t *testing.T) {
	path, unnamed := filepath.Join(t.TempDir(), "k.tra"), &kernelio.Model{Kernel: newCycle(2)}
	require.NoError(t, kernelio.WriteFile(path, unnamed))
	require.NoFileExists(t, filepath.Join(filepath.Dir(path), "k.exactmc"))
	require.Equal(t, "2 2\n0 1 1\n1 0 1\n", writeToString(t, kernelio.PRISM, unnamed))

	require.NoError(t, kernelio.WriteFile(path, &kernelio.Model{Kernel: testutil.Must(newCycle(2).WithNames([]string{"a", "b"}))}))
	require.Equal(t, []string{"a", "b"}, testutil.Must(kernelio.ReadFile(path)).Names)
	require.NoError(t, kernelio.WriteFile(path, unnamed))
	require.Nil(t, testutil.Must(kernelio.ReadFile(path)).Names, "the earlier names are stale")
}

func TestDecimals_RoundsToNearestFloat64(t *testing.T) {
	tiny := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Exp(big.NewInt(3), big.NewInt(100), nil))
	rows := [][]*big.Rat{exactmc.Vec("1/3 2/3"), {tiny, new(big.Rat).Sub(big.NewRat(1, 1), tiny)}}
	m := &kernelio.Model{Kernel: testutil.Must(kernel.New(rows)), Rewards: map[string][]*big.Rat{"cost": exactmc.Vec("-1/7 2.5")}}
	directory := t.TempDir()
	path := filepath.Join(directory, "k.tra")
	require.NoError(t, kernelio.WriteFile(path, m, kernelio.Decimals()))
	requireImportable(t, directory, decimalNumber)
	for index, line := range strings.Split(string(testutil.Must(os.ReadFile(path))), "\n")[1:5] {
		expected, _ := rows[index/2][index%2].Float64()
		require.Zero(t, expected-testutil.Must(strconv.ParseFloat(strings.Fields(line)[2], 64)), line)
	}
	require.Equal(t, "2 2\n0 -0.14285714285714285\n1 2.5\n", string(testutil.Must(os.ReadFile(filepath.Join(directory, "k.srew")))))
	require.Positive(t, testutil.Must(kernelio.ReadFile(path)).Kernel.At(1, 0).Sign())

	for _, outOfRange := range []string{"1e-400 0", "1e400 0"} {
		m.Rewards["cost"] = exactmc.Vec(outOfRange)
		require.ErrorContains(t, kernelio.Write(io.Discard, kernelio.JSON, m, kernelio.Decimals()), "outside the range")
	}
}

func TestRead_StateWithNoLine(t *testing.T) {
	for text, loopsByDefault := range map[string]bool{
		"dtmc\n0 1 1\n": false, "2 1\n0 1 1\n": true, "STATES 2\nTRANSITIONS 1\n1 2 1\n": true,
	} {
		_, err := read(kernelio.PRISM, text)
		require.Equal(t, loopsByDefault, err == nil, text)
		_, err = read(kernelio.PRISM, text, kernelio.Strict())
		require.ErrorContains(t, err, "state 1", text)
		require.ErrorContains(t, err, "AddAbsorbingStates", text)
		m := testutil.Must(read(kernelio.PRISM, text, kernelio.AddAbsorbingStates()))
		require.Equal(t, "0 1; 0 1", formatKernel(m.Kernel))
		require.Equal(t, 1, m.Repair.Loops)
	}
}

func TestReadFile_MRMCImpulseRewards(t *testing.T) {
	const impulses = "TRANSITIONS 2\n1 2 2\n2 3 5\n"
	files := map[string]string{"k.tra": "STATES 3\nTRANSITIONS 5\n" + weatherMTX, "k.rew": "1 1\n3 4\n", "k.rewi": impulses}
	m := testutil.Must(kernelio.ReadFile(filepath.Join(writeTempFiles(t, files), "k.tra")))
	require.Equal(t, map[string]string{"default": "5/2 3 4"}, formatRewards(m)) // 1 + 2 * 3/4, 5 * 3/5, 4
	reward := testutil.Must(kernelio.ReadRewards(strings.NewReader(impulses), m.Kernel))
	require.Equal(t, []string{"3/2", "3", "0"}, testutil.Strings(reward...))

	files["k.lab"] = "0=\"init\"\n1: 0\n"
	_, err := kernelio.ReadFile(filepath.Join(writeTempFiles(t, files), "k.tra"))
	require.ErrorContains(t, err, "counts states from 0")
}

func TestReadFile_TransposeAppliesToTransitionRewards(t *testing.T) {
	files := map[string]string{"k.tra": "2 3\n0 0 0.75\n1 0 0.25\n0 1 1\n", "k.cost.trew": "2 1\n1 0 8\n"}
	m := testutil.Must(kernelio.ReadFile(filepath.Join(writeTempFiles(t, files), "k.tra"), kernelio.Transpose()))
	require.Equal(t, map[string]string{"cost": "2 0"}, formatRewards(m))
}
