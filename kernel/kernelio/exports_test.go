package kernelio_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// Each of these holds the same kernel, and each that starts "counts" is read as counts.
var exports = map[string][2]string{
	"R's safe numbers":        {`"","X20","X10"` + "\n10,0.75,0.25\n20,0,1\n", "10 20"},
	"R's safe indices":        {`"","X2","X1"` + "\n1,0.75,0.25\n2,0,1\n", "1 2"},
	"R's frame of steps":      {`"","t0","t1","prob"` + "\n1,a,a,0.25\n2,a,b,0.75\n3,b,a,1\n", "a b"},
	"MATLAB's display":        {"P =\n    0.2500    0.7500\n    1.0000         0\n", ""},
	"MATLAB's table":          {"Row,Var1,Var2\na,0.25,0.75\nb,1,0\n", "a b"},
	"Octave's text":           {"# name: P\n# type: matrix\n# rows: 2\n# columns: 2\n 0.25 0.75\n 1 0\n", ""},
	"NumPy's header":          {"# from to p\n0.0e+00 0.0e+00 0.25\n0.0e+00 1.0e+00 0.75\n1.0e+00 0.0e+00 1\n", ""},
	"pandas' print":           {"to       b     a\nfrom\na     0.75  0.25\nb     0.00  1.00\n", "a b"},
	"pandas' levels":          {",p,p\nto,b,a\nfrom,,\na,0.75,0.25\nb,0,1\n", "a b"},
	"pandas' stack":           {",,0\na,a,0.25\na,b,0.75\nb,a,1.0\n", "a b"},
	"pandas' named stack":     {"today,tomorrow,0\na,a,0.25\na,b,0.75\nb,a,1.0\n", "a b"},
	"pandas' two indices":     {",Unnamed: 0,a,b\n0,a,0.25,0.75\n1,b,1,0\n", "a b"},
	"pandas' shift":           {"from,to,p\n1,1.0,0.25\n1,2.0,0.75\n2,1.0,1\n", "1 2"},
	"leading zeros":           {"from,to,p\n01,01,0.25\n01,1,0.75\n1,01,1\n", "01 1"},
	"a rule":                  {"   b    a\n------\na 0.75 0.25\nb 0 1\n", "a b"},
	"a header in a comment":   {"# state,b,a\na,0.75,0.25\nb,0,1\n", "a b"},
	"a title of two words":    {"Transition matrix\n\n0.25 0.75\n1 0\n", ""},
	"a corner of #":           {"#,b,a\na,0.75,0.25\nb,0,1\n", "a b"},
	"a state named #":         {"from,to,p\n#,#,0.25\n#,a,0.75\na,#,1\n", "# a"},
	"states like headings":    {",start,end\nstart,0.25,0.75\nend,1,0\n", "start end"},
	"merged cells":            {",,To,\n,,a,b\nFrom,a,0.25,0.75\n,b,1,0\n", "a b"},
	"to before from":          {"to_page,from_page,p\na,a,0.25\nb,a,0.75\na,b,1\n", "a b"},
	"a pivot of shares":       {"Row Labels,a,b,Grand Total\na,25%,75%,100%\nb,100%,0%,100%\nGrand Total,50%,50%,100%\n", "a b"},
	"counts from LibreOffice": {"from,a,b,Total Result\na,1,3,4\nb,2,,2\nTotal Result,3,3,6\n", "a b"},
	"counts beside shares":    {"from,to,count,probability\na,a,1,0.3\na,b,3,0.8\nb,a,1,1\n", "a b"},
	"counts in three rows":    {"i,j,count\n0,0,1\n0,1,3\n1,0,1\n", ""},
	"counts of trips":         {"from,to,trips\n0,0,1\n0,1,3\n1,0,1\n", ""},
	"counts from groupby":     {"from,to,0\n0,0,1\n0,1,3\n1,0,1\n", ""},
}

func TestRead_ToolExports(t *testing.T) {
	for name, c := range exports {
		var opts []kernelio.Option
		if strings.HasPrefix(name, "counts") {
			opts = append(opts, kernelio.Counts())
		}
		m, err := read(kernelio.CSV, c[0], opts...)
		require.NoError(t, err, name)
		require.Equal(t, "1/4 3/4; 1 0", formatKernel(m.Kernel), name)
		require.Equal(t, c[1], strings.Join(m.Names, " "), name)
	}
	m := testutil.Must(read(kernelio.CSV, "from,1,2\n0,1,1\n1,1,0\n2,1,3\n", kernelio.Counts()))
	require.Equal(t, "0 1/2 1/2; 0 1 0; 0 1/4 3/4", formatKernel(m.Kernel))
	m = testutil.Must(read(kernelio.CSV, "to\\from,a,b\na,1,2\nb,3,0\n", kernelio.Counts(), kernelio.Transpose()))
	require.Equal(t, "1/4 3/4; 1 0", formatKernel(m.Kernel))
}

// Any of these would make a kernel of counts, and the wrong one.
func TestRead_AmbiguousCounts(t *testing.T) {
	for text, cause := range map[string]string{
		";a;b;Summe\na;1;3;4\nb;2;0;2\nSumme;3;3;6\n":          `"Summe" adds up`,
		",a,b\na,1,3\nb,2,0\nSumme,3,3\n":                      `"Summe" adds up`,
		",a,b,Total\na,1,3,5\nb,2,0,2\nTotal,3,3,7\n":          "does not hold the sums",
		",from,to\n1,a,b\n2,b,a\n":                             "column 1 may not hold counts",
		"from,to,year\na,b,2001\nb,a,2002\na,a,2003\na,b,2004": "column 3 may not hold counts",
		",from a,from b\nto a,1,2\nto b,3,0\n":                 "Transpose",
		"to\\from,a,b\na,1,2\nb,3,0\n":                         "Transpose",
		",a,b\na,4-Jan,4-Mar\nb,1,0\n":                         "converted to a date",
		",a,b\na,####,1\nb,1,0\n":                              "too narrow a column",
		",a,b\na,1,3\nb,,\n":                                   `line 3: invalid input: the row of state 1 ("b") sums to 0`,
	} {
		_, err := read(kernelio.CSV, text, kernelio.Counts())
		require.ErrorIs(t, err, exactmc.ErrInvalid, text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestReadFile_RewardsWithSeveralActions(t *testing.T) {
	open := func(rewards string) (*kernelio.Model, error) {
		dir := writeTempFiles(t, map[string]string{"k.tra": "2 4\n0 0 0.5\n0 1 0.125 a\n0 1 0.375 b\n1 1 1\n", "k.trew": rewards})
		return kernelio.ReadFile(filepath.Join(dir, "k.tra"))
	}
	const even = "2 4\n0 0 1\n0 1 4\n0 1 4\n1 1 3\n"
	m := testutil.Must(open(even))
	require.Equal(t, map[string]string{"default": "5/2 3"}, formatRewards(m))
	for _, uneven := range []string{"2 1\n0 1 4\n", "2 2\n0 1 4\n1 1 4\n", "2 2\n0 1 4\n0 1 8\n"} {
		_, err := open(uneven)
		require.ErrorContains(t, err, "several actions take the transition from state 0 to state 1", uneven)
	}
	_, err := kernelio.ReadRewards(strings.NewReader(even), m.Kernel)
	require.ErrorContains(t, err, "several actions")
}

func TestReadFile_DuplicateRewardFile(t *testing.T) {
	const cost = "# Reward structure \"cost\"\n1 1\n0 1\n"
	_, err := kernelio.ReadFile(filepath.Join(writeTempFiles(t,
		map[string]string{"k.tra": "1 1\n0 0 1\n", "k.srew": cost, "k1.srew": cost}), "k.tra"))
	require.ErrorContains(t, err, `k1.srew: invalid input: k.srew gives the rewards "cost" too`)
}

func TestRead_DenseRow(t *testing.T) {
	const n = 20_000
	row := func(den func(i int) int) string {
		var b strings.Builder
		fmt.Fprintln(&b, n, n)
		for i := range n {
			fmt.Fprintf(&b, "0 %d 1/%d\n", i, den(i))
		}
		return b.String()
	}
	require.Equal(t, kernelio.AsWritten, testutil.Must(read(kernelio.PRISM, row(func(int) int { return n }), kernelio.Strict(),
		kernelio.AddAbsorbingStates())).Repair.Step)

	harmonic := row(func(i int) int { return i + 1 })
	_, err := read(kernelio.PRISM, harmonic)
	require.ErrorContains(t, err, "sums to about 10.48")
}
