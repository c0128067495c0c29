package kernelio_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

type options = []kernelio.Option

var (
	withCounts    = options{kernelio.Counts()}
	withAbsorbing = options{kernelio.AddAbsorbingStates()}
	withStrict    = options{kernelio.Strict()}
)

const (
	ratings     = "From/to,Good,Fair,D,NR\nGood,85.5,7.6,1.9,5\nFair,9,63,18,10\n"
	percentages = "percentages divided by 100; otherwise read as written"
)

func TestRead_ConvertsAndReports(t *testing.T) {
	for _, c := range []struct {
		format                 kernelio.Format
		text, expected, report string
		opts                   options
	}{
		{kernelio.CSV, ",a,b\na,90,10\nb,25,75", "9/10 1/10; 1/4 3/4", percentages, nil},
		{kernelio.CSV, ",1,2\n1,90,10\n2,25,75", "9/10 1/10; 1/4 3/4", percentages, nil},
		{kernelio.CSV, ",40,60\n40,,60\n60,40,", "0 2/5 3/5; 2/5 0 3/5; 3/5 2/5 0", percentages, nil},
		{kernelio.CSV, ",0,1\n0,90,10\n1,25,75", "9/10 1/10; 1/4 3/4", percentages, nil},
		{kernelio.CSV, ",a,b,Total\na,90,10,100\nb,25,75,100", "9/10 1/10; 1/4 3/4", percentages, nil},
		{kernelio.CSV, "from,to,p\na,b,100\nb,a,100/3\nb,b,200/3", "0 1; 1/3 2/3", percentages, nil},
		{kernelio.CSV, "90,25\n10,75", "9/10 1/10; 1/4 3/4", percentages, options{kernelio.Transpose()}},
		{kernelio.CSV, "33.3,33.3,33.3\n0,100,0\n0,0,100", "1/3 1/3 1/3; 0 1 0; 0 0 1", "by 100; rounded decimals", nil},
		{kernelio.CSV, "33,66\n100,0", "1/3 2/3; 1 0", "by 100; rounded rows", options{kernelio.AllowMiss(0.01)}},
		{kernelio.CSV, "50,50\n0,0", "1/2 1/2; 0 1", percentages + "; a loop added to 1 state", withAbsorbing},
		{kernelio.CSV, "0.5555556,0.44444445\n0.0882353,0.9117647", "5/9 4/9; 3/34 31/34", "float32 rounding allowed", nil},
		{kernelio.CSV, "0.5,0.5,-1e-16\n0,1,0\n0,0,1", "1/2 1/2 0; 0 1 0; 0 0 1",
			"1 negative residue read as 0; otherwise read as written: 1 row changed, most of all the entry from state 0 to 2, by about 1e-16", nil},
		{kernelio.JSON, "[[-1e-15, 1], [1, 0]]", "0 1; 1 0", "1 negative residue", nil},
		{kernelio.PRISM, "dtmc\n0 0 1\n1 1 -2e-17\n1 0 1", "1 0; 1 0", "from state 1 to 1, by about 2e-17", nil},
		{kernelio.MatrixMarket, "%%MatrixMarket matrix array real symmetric\n2 2\n1\n-1e-16\n1", "1 0; 0 1", "2 negative residues", nil},
		{kernelio.JSON, `{"b": {"c": 0.25, "a": "3/4"}, "a": {"b": 1}, "c": {"c": 1}}`, "0 3/4 1/4; 1 0 0; 0 0 1", "exactly", nil},
		{kernelio.JSON, `{"format": {"end": 1, "version": 3}, "version": {}}`, "0 3/4 1/4; 0 1 0; 0 0 1", "2 states",
			options{kernelio.Counts(), kernelio.AddAbsorbingStates()}},
		{kernelio.CSV, ratings, "9/10 2/25 1/50; 1/10 7/10 1/5; 0 0 1", "1 state dropped and the rows rescaled",
			options{kernelio.AddAbsorbingStates(), kernelio.DropStates("NR")}},
		{kernelio.CSV, ",a,NR,b\na,0.4,0.2,0.4\nb,0.9,0.1,0", "1/2 1/2; 1 0", "1 state dropped", options{kernelio.DropStates("NR", "NR")}},
		{kernelio.CSV, "from,to,n\na,NR,5\na,a,1", "1", "1 state dropped", options{kernelio.DropStates("NR"), kernelio.Counts()}},
		{kernelio.CSV, "0,0,0\n0.5,0.25,0.25\n0,1,0", "1/2 1/2; 1 0", "1 state dropped", options{kernelio.DropStates("0")}},
		{kernelio.CSV, "from,to,rate\na,b,1\nb,a,0.5\nb,b,0.5", "0 1; 1/2 1/2", "exactly", withCounts},
		{kernelio.CSV, "Rates\n,a,b\na,1,3\nb,2,0", "1/4 3/4; 1 0", "counts", withCounts},
		{kernelio.PRISM, "# Transitions (DTMC)\n2 2\n0 1 3\n1 0 2", "0 1; 1 0", "counts", withCounts},
		{kernelio.CSV, "from,to,n\nA+,A,1\nA,A-,1\nA-,A,1", "0 1 0; 0 0 1; 0 1 0", "exactly", withCounts},
	} {
		m, err := read(c.format, c.text, c.opts...)
		require.NoError(t, err, c.text)
		require.Equal(t, c.expected, formatKernel(m.Kernel), c.text)
		require.Contains(t, m.Repair.String(), c.report, c.text)
	}
}

func TestRead_NamesRealCause(t *testing.T) {
	const table, edges = ",a,b\na,0.5,0.5\nb,1,0\n", "from,to,n\na,b,1\nb,a,1\n"
	for _, c := range []struct {
		format      kernelio.Format
		text, cause string
		opts        options
	}{
		{kernelio.CSV, ratings, "AddAbsorbingStates", nil},
		{kernelio.CSV, ratings, `"D" has no row`, options{kernelio.DropStates("NR")}},
		{kernelio.CSV, table, `no state is named "NR"`, options{kernelio.DropStates("NR")}},
		{kernelio.CSV, table, `("b") has transitions only to dropped states`, options{kernelio.DropStates("a")}},
		{kernelio.PRISM, "2 2\n0 0 1\n1 1 1", "kernel.DropStates", options{kernelio.DropStates("0")}},
		{kernelio.CSV, ",a,b\na,90,10\nb,25,57", `line 3: invalid input: the row of state 1 ("b") sums to 82, not 100`, nil},
		{kernelio.CSV, "90,25\n10,75", "the columns sum to 100 instead", nil},
		{kernelio.CSV, "to,a,b,c\na,10,20,70\nb,70,10,20\nc,20,70,10", "Transpose", nil},
		{kernelio.CSV, "90,10\n25,75", "percentages", withStrict},
		{kernelio.CSV, "99.9,0.0\n25,75", "sums to 99.9, not 100, and has only a self-loop", nil},
		{kernelio.CSV, "90,10\n25,75\n30,70", "not square", nil},
		{kernelio.CSV, "0.5555556,0.44444445\n1,0", "not 1", withStrict},
		{kernelio.CSV, "0.555555601,0.444444451\n1,0", "not 1", nil},
		{kernelio.CSV, "1,-1e-16\n1,0", "strict reading", withStrict},
		{kernelio.CSV, "1,-1.1e-15\n1,0", "is negative", nil},
		{kernelio.CSV, table + "\n" + table, "several tables", nil},
		{kernelio.CSV, "2019\n" + table + "2020\n,c,d\nc,1,0\nd,0,1", "several tables", withCounts},
		{kernelio.CSV, "0.5,0.5\n1,0\n0.1,0.9\n0.2,0.8", "several tables", nil},
		{kernelio.CSV, "0.5,0.5,,0.1,0.9\n1,0,,0.2,0.8", "several tables", nil},
		{kernelio.CSV, ",a,b,,,a,b\na,0.5,0.5,,a,1,0\nb,1,0,,b,0,1", "several tables", nil},
		{kernelio.CSV, ",a,b,,,c,d\na,5,5,,c,1,2\nb,1,0,,d,3,1", "several tables", append(withAbsorbing, withCounts...)},
		{kernelio.CSV, edges + "\n" + edges, "several tables", withCounts},
		{kernelio.CSV, "from,to,p,,from,to,p\na,a,1,,b,b,1", "several tables", nil},
		{kernelio.CSV, "year,from,to,p\n1,a,b,1\n1,b,a,1\n2,a,a,0.5\n2,a,b,0.5\n2,b,a,1", "2 tables", nil},
		{kernelio.JSON, "[[[1]], [[1]]]", "list of matrices", nil},
		{kernelio.JSON, `[{"a": {"a": 1}}]`, "matrices", nil},
		{kernelio.JSON, `{"2019": [[1]], "2020": [[1]]}`, "matrices", nil},
		{kernelio.JSON, `{"2019": {"a": {"a": 1}}}`, "matrices", nil},
		{kernelio.JSON, `{"a": {"a": 0.75, "b": 0.4}, "b": {"a": 0.25, "b": 0.6}}`, "Transpose", nil},
		{kernelio.JSON, `{"a": {"b": 1}}`, "AddAbsorbingStates", nil},
		{kernelio.JSON, `{"sun": {"Sun": 1}}`, "ExactNames", withAbsorbing},
		{kernelio.CSV, "from,to,n\n**sun**,rain,1\nsun,sun,2\nrain,sun,1", "ExactNames", withCounts},
		{kernelio.CSV, "from,to,n\n<b>sun</b>&nbsp;,rain,1\nsun,sun,2\nrain,sun,1", "ExactNames", withCounts},
		{kernelio.CSV, "from,to,n\n\x1b[32msun\x1b[0m,sun,1\nsun,sun,2", "ExactNames", withCounts},
		{kernelio.CSV, "from,to,n\n\"sun\nremark\",sun,1\nsun,sun,2", "ExactNames", withCounts},
		{kernelio.CSV, "from,a,b,c\na,about 12,75,0\nb,11,40,5\nc,7,13,2", `"about 12" is not a number`, append(withAbsorbing, withCounts...)},
		{kernelio.PRISM, "0 1 0.5\n0 0 0.5\n1 0 1", "lacks Storm's first line", nil},
		{kernelio.PRISM, "1 2 1\n2 1 1", "lacks Storm's first line", nil},
		{kernelio.PRISM, "1 1\n- 0 1\n0 0 1", "not an initial state", nil},
		{kernelio.PRISM, "1 1\n- 1 -\n0 0 1", "no state 1", nil},
		{kernelio.CSV, ",\xe9\n\xe9,1", "Encoding option", nil},
		{kernelio.CSV, "1", "nil", options{kernelio.Encoding(nil)}},
	} {
		_, err := read(c.format, c.text, c.opts...)
		require.ErrorIs(t, err, exactmc.ErrInvalid, c.text)
		require.ErrorContains(t, err, c.cause, c.text)
	}
}

func TestRead_RejectsRates(t *testing.T) {
	for text, format := range map[string]kernelio.Format{
		",up,down\nup,-3,3\ndown,4,-4":             kernelio.CSV,
		"from,to,rate\nup,down,3\ndown,up,4":       kernelio.CSV,
		"Transition intensities\n,a,b\na,,3\nb,4,": kernelio.CSV,
		"Q,a,b\na,-,0.3\nb,0.4,-":                  kernelio.CSV,
		"[[-0.5, 0.5], [2, -2]]":                   kernelio.JSON,
		"2 2\n0 1 3\n1 0 4":                        kernelio.PRISM,
		"STATES 2\nTRANSITIONS 2\n1 2 3\n2 1 4":    kernelio.PRISM,
		"ctmc\n0 1 3\n1 0 4":                       kernelio.PRISM,
	} {
		for _, opts := range []options{nil, withCounts} {
			_, err := read(format, text, opts...)
			require.ErrorIs(t, err, exactmc.ErrInvalid, text)
			require.ErrorContains(t, err, "continuous-time", text)
		}
	}
	_, err := read(kernelio.CSV, "-1e-16,1e-16\n1e-16,-1e-16", kernelio.Counts())
	require.ErrorContains(t, err, "continuous-time")
	_, err = read(kernelio.CSV, "0,2.5\n4,0")
	require.ErrorContains(t, err, "continuous-time")
}

func TestRead_AcceptsFloat32Output(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		n := 2 + trial%7
		counts, totals, text := make([][]int64, n), make([]int64, n), ""
		for i := range counts {
			for range n {
				count := 1 + random.Int64N(1000)
				counts[i], totals[i] = append(counts[i], count), totals[i]+count
			}
			for _, count := range counts[i] {
				p := float32(count) / float32(totals[i])
				text += []string{fmt.Sprint(p), fmt.Sprint(float64(p)), fmt.Sprintf("%.18e", p), fmt.Sprintf("%.9g", p)}[trial%4] + " "
			}
			text += "\n"
		}
		m, err := read(kernelio.CSV, text)
		require.NoError(t, err, text)
		for i, row := range counts {
			for j, count := range row {
				actual, _ := m.Kernel.At(i, j).Float64()
				require.InEpsilon(t, float64(count)/float64(totals[i]), actual, 0x1p-21)
			}
		}
	}
}

func TestRead_NamesLFSPointer(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
	for format := kernelio.CSV; format <= kernelio.MatrixMarket; format++ {
		for _, r := range []io.Reader{strings.NewReader(pointer), iotest.OneByteReader(strings.NewReader(pointer))} {
			_, err := kernelio.Read(r, format)
			require.ErrorIs(t, err, exactmc.ErrInvalid)
			require.ErrorContains(t, err, "Git LFS pointer", format)
		}
	}
}

func TestEncoding_YieldsToByteOrderMark(t *testing.T) {
	for _, text := range []string{",\xe9\x80\n\xe9\x80,1", "\ufeff,é€\né€,1"} {
		require.Equal(t, []string{"é€"}, testutil.Must(read(kernelio.CSV, text, kernelio.Encoding(charmap.Windows1252))).Names)
	}
}

func TestReadFile_InitialStateLines(t *testing.T) {
	const transitions = "3 3\n- 2 -\n- 1 -\n0 0 1\n1 0 1\n2 1 1\n"
	require.Equal(t, []int{1, 2}, testutil.Must(read(kernelio.PRISM, transitions)).Labels["init"])
	readWithLabels := func(labels string) (*kernelio.Model, error) {
		return kernelio.ReadFile(filepath.Join(writeTempFiles(t, map[string]string{"k.tra": transitions, "k.lab": labels}), "k.tra"))
	}
	require.Equal(t, map[string][]int{"init": {1, 2}, "end": {0}}, testutil.Must(readWithLabels("0=\"end\"\n0: 0\n")).Labels)
	_, err := readWithLabels("0=\"init\"\n0: 0\n")
	require.ErrorContains(t, err, "different initial states")
}

func TestRead_UnnamedRewardStructure(t *testing.T) {
	for names, expected := range map[string]map[string]string{
		" a b ": {"default": "1", "a": "2", "b": "3"},
		"a  b ": {"a": "1", "default": "2", "b": "3"},
		"a b  ": {"a": "1", "b": "2", "default": "3"},
		"a b":   {"a": "1", "b": "2", "default": "3"},
	} {
		text := "@type: DTMC\n@reward_models\n" + names + "\n@nr_states\n1\n@model\nstate 0 [1, 2, 3]\naction 0\n0 : 1\n"
		require.Equal(t, expected, formatRewards(testutil.Must(read(kernelio.DRN, text))), names)
	}
}

func ExampleDropStates() {
	const table = "From/to,Good,Fair,D,NR\nGood,85.5,7.6,1.9,5\nFair,9,63,18,10\n"
	m, err := kernelio.Read(strings.NewReader(table), kernelio.CSV, kernelio.AddAbsorbingStates(), kernelio.DropStates("NR"))
	if err != nil {
		panic(err)
	}
	fmt.Println(m.Names, "Fair defaults with probability", m.Kernel.At(1, 2))
	// Output: [Good Fair D] Fair defaults with probability 1/5
}

func ExampleEncoding() {
	const table = ";\xe9t\xe9;hiver\n\xe9t\xe9;0,9;0,1\nhiver;0,2;0,8\n"
	m, err := kernelio.Read(strings.NewReader(table), kernelio.CSV, kernelio.Encoding(charmap.Windows1252))
	if err != nil {
		panic(err)
	}
	fmt.Println(m.Names)
	// Output: [été hiver]
}
