package kernelio_test

import (
	"errors"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// checkRejected reports whether there is an error, which must be of a documented kind.
func checkRejected(t *testing.T, err error) bool {
	require.True(t, err == nil || errors.Is(err, exactmc.ErrInvalid) || errors.Is(err, exactmc.ErrTooLarge), "%v", err)
	return err != nil
}

func requireSound(t *testing.T, m *kernelio.Model) {
	n := m.Kernel.Len()
	for i := range min(n, 20) {
		sum := new(big.Rat)
		for _, p := range m.Kernel.Row(i) {
			require.Positive(t, p.Sign())
			sum.Add(sum, p)
		}
		require.Equal(t, "1", sum.RatString())
	}
	for _, states := range m.Labels {
		require.True(t, slices.IsSorted(states) && (len(states) == 0 || states[0] >= 0 && states[len(states)-1] < n))
	}
	for _, reward := range m.Rewards {
		require.Len(t, reward, n)
		require.NotContains(t, reward, (*big.Rat)(nil))
	}
	require.Equal(t, m.Repair.Step == kernelio.AsWritten, m.Repair.Largest.Sign() == 0)
	if n <= 20 {
		requireRoundTrip(t, m.Kernel)
	}
}

func fuzzFormat(f *testing.F, format kernelio.Format, seeds ...string) {
	for _, bad := range badFiles[format] {
		seeds = append(seeds, bad[0])
	}
	for k, seed := range append(seeds, samples[format]...) {
		f.Add(seed, byte(0))
		f.Add(seed, byte(k))
	}
	f.Fuzz(func(t *testing.T, text string, flags byte) {
		opts := [][]kernelio.Option{nil, {kernelio.Counts()}, {kernelio.AllowMiss(0.9)}, {kernelio.Strict()}}[flags%4]
		if flags&4 != 0 {
			opts = append(opts, kernelio.Transpose())
		}
		if m, err := read(format, text, opts...); !checkRejected(t, err) {
			requireSound(t, m)
		}
	})
}

func FuzzTable(f *testing.F) {
	seeds := []string{writeToString(f, kernelio.CSV, newVersion1Model()), "0.1667,0.8333\n0.33333333333333331,0.666",
		",0,1\n0,1,3\n1,2,2\n", "a,b,0\n0"}
	for _, tables := range []map[string]string{namedTables, unnamedTables} {
		for _, text := range tables {
			seeds = append(seeds, text)
		}
	}
	slices.Sort(seeds)
	fuzzFormat(f, kernelio.CSV, seeds...)
}

func FuzzJSON(f *testing.F) {
	fuzzFormat(f, kernelio.JSON, writeToString(f, kernelio.JSON, newVersion1Model()))
}

func FuzzTra(f *testing.F) {
	fuzzFormat(f, kernelio.PRISM, writeToString(f, kernelio.PRISM, newVersion1Model()))
}

func FuzzDRN(f *testing.F) { fuzzFormat(f, kernelio.DRN) }

func FuzzMatrixMarket(f *testing.F) { fuzzFormat(f, kernelio.MatrixMarket) }

func FuzzLabels(f *testing.F) {
	f.Add("# Labels\n0=\"init\" 1=\"a b\"\n2: 1 0\n0: 1\n")
	f.Add("#DECLARATION\ninit wet\n#END\n0 init wet\n")
	m := testutil.Must(read(kernelio.CSV, weatherBare))
	f.Fuzz(func(t *testing.T, text string) {
		if labels, err := kernelio.ReadLabels(strings.NewReader(text), m.Kernel); !checkRejected(t, err) {
			requireSound(t, &kernelio.Model{Kernel: m.Kernel, Labels: labels, Repair: m.Repair})
		}
	})
}

func FuzzRewards(f *testing.F) {
	f.Add("# Reward structure \"r\"\n3 2\n0 1 2\n1 2 -1/5\n")
	f.Add("0 1\n2 1e3\n")
	m := testutil.Must(read(kernelio.CSV, weatherBare))
	f.Fuzz(func(t *testing.T, text string) {
		if reward, err := kernelio.ReadRewards(strings.NewReader(text), m.Kernel); !checkRejected(t, err) {
			requireSound(t, &kernelio.Model{Kernel: m.Kernel, Rewards: map[string][]*big.Rat{"r": reward}, Repair: m.Repair})
		}
	})
}

func FuzzStates(f *testing.F) {
	f.Add("# States\n(x,b)\n0:(0,true)\n1:(1,true)\n2:(1,false)\n")
	f.Fuzz(func(t *testing.T, text string) {
		dir := writeTempFiles(t, map[string]string{"k.tra": "3 5\n" + weatherLines, "k.sta": text})
		if m, err := kernelio.ReadFile(filepath.Join(dir, "k.tra")); !checkRejected(t, err) {
			requireSound(t, m)
		}
	})
}

func FuzzNameTable(f *testing.F) {
	f.Add("exactmc kernel 1\nstate 0 \"a\"\nstate 1 \"b\"\nstate 2 \"c\"\nlabel init \"start here\"\nend\n")
	f.Fuzz(func(t *testing.T, text string) {
		dir := writeTempFiles(t, map[string]string{"k.tra": "3 5\n" + weatherLines, "k.exactmc": text})
		if m, err := kernelio.ReadFile(filepath.Join(dir, "k.tra")); !checkRejected(t, err) {
			requireSound(t, m)
		}
	})
}
