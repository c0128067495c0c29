package kernelio_test

import (
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

const (
	weatherHeader = ",Sun,Nuée,heavy rain\n"
	weatherRows   = "Sun,0.25,0.75,0\nNuée,0,0.4,0.6\nheavy rain,1,0,0\n"
	weatherBare   = "0.25,0.75,0\n0,0.4,0.6\n1,0,0\n"
	weatherEdges  = "Sun,Sun,0.25\nSun,Nuée,0.75\nNuée,Nuée,0.4\nNuée,heavy rain,0.6\nheavy rain,Sun,1\n"
)

var namedTables = map[string]string{
	"pandas":              weatherHeader + weatherRows,
	"a corner":            "from/to" + weatherHeader + weatherRows,
	"no corner":           weatherHeader[1:] + weatherRows,
	"header only":         weatherHeader[1:] + weatherBare,
	"row names only":      weatherRows,
	"an index of numbers": weatherHeader + "0,0.25,0.75,0\n1,0,0.4,0.6\n2,1,0,0\n",
	"R's column names":    `"","V1","V2","V3"` + "\n" + weatherRows,
	"R's safe names":      ",Sun,heavy.rain,Nuée\nSun,0.25,0,0.75\nNuée,0,0.6,0.4\nheavy rain,1,0,0\n",
	"R's print": "           Sun Nuée \"heavy rain\"\nSun       0.25 0.75  0.0 \nNuée      0.00 0.40  0.6\n" +
		"\"heavy rain\" 1.00 0.00  0.0\n",
	"to and from":        ",to Sun,to Nuée,to heavy rain\n" + weatherRows,
	"decomposed accents": ",Sun,Nue\u0301e,heavy rain\n" + weatherRows,
	"titles and notes": "Weather model,,,\nYear,2024,,\n,,,\n" + weatherHeader + weatherRows +
		",,,\nDays,1200,,\nSource: our own, unpublished\n",
	"comments": "# made manually, in 2024\n" + weatherHeader + "# rows are today\n" + weatherRows,
	"a margin": ",,,,\n,,Sun,Nuée,heavy rain\n,Sun,0.25,0.75,0\n,Nuée,0,0.4,0.6\n,heavy rain,1,0,0\n",
	"totals": ",Sun,Nuée,heavy rain,Total\nSun,0.25,0.75,0,1\nNuée,0,0.4,0.6,1\nheavy rain,1,0,0,1\n" +
		"Total,1.25,1.15,0.6,3\n",
	"remarks":                ",Sun,Nuée,heavy rain,note\nSun,0.25,0.75,0,checked\nNuée,0,0.4,0.6,\nheavy rain,1,0,0,a guess\n",
	"names on the right":     "Sun,Nuée,heavy rain,state\n0.25,0.75,0,Sun\n0,0.4,0.6,Nuée\n1,0,0,heavy rain\n",
	"a gap":                  ",Sun,,Nuée,heavy rain\nSun,0.25,,0.75,0\nNuée,0,,0.4,0.6\nheavy rain,1,,0,0\n",
	"a continental Excel":    "sep=;\r\n;Sun;Nuée;heavy rain\r\nSun;25,0\u00a0%;75,0 %;-\r\nNuée;-;4,00E-01;0,6\r\nheavy rain;1;;\r\n",
	"quoted commas":          weatherHeader + `Sun,"0,25","0,75",0` + "\nNuée,0,0.4,0.6\nheavy rain,1,0,0",
	"edge list":              "from,to,probability\n" + weatherEdges,
	"edge list, no header":   weatherEdges,
	"edge list, other words": "today,tomorrow,likelihood\n" + weatherEdges,
	"edge list, with a total": "Our model\n\nFrom State,To State,Probability (%)\n" + weatherEdges +
		"Total,,3\n\nSource: our own\nunpublished\n",
	"edge list, from pandas": ",p,next_state,state\n0,0.25,Sun,Sun\n1,0.75,Nuée,Sun\n2,0.4,Nuée,Nuée\n3,0.6,heavy rain,Nuée\n" +
		"4,1,Sun,heavy rain\n",
	"edge list, from R": "from to p\n1 Sun Sun 0.25\n2 Sun Nuée 0.75\n3 Nuée Nuée 0.4\n4 Nuée \"heavy rain\" 0.6\n" +
		"5 \"heavy rain\" Sun 1\n",
}

var unnamedTables = map[string]string{
	"bare":           weatherBare,
	"aligned":        "  0.25\t 0.75  0\n  0\t\t0.4   0.6 \n  1 0\t0\n",
	"doubled tabs":   "0.25\t\t0.75\t\t0\n0\t\t0.4\t\t0.6\n1\t\t0\t\t0\n",
	"NumPy's header": "# a,b,c\n" + weatherBare,
	"float labels":   ",0.0,1.0,2.0\n0,0.25,0.75,0\n1,0,0.4,0.6\n2,1,0,0\n",
	"last commas":    "0.25,0.75,0,\n0,0.4,0.6,\n1,0,0,\n",
	"edge list":      "2 0 1\n0 0 0.25\n0 1 0.75\n1 1 0.4\n1 2 0.6\n",
}

func TestRead_TableLayouts(t *testing.T) {
	check := func(tables map[string]string, names []string) {
		for name, text := range tables {
			t.Run(name, func(t *testing.T) {
				m, err := read(kernelio.CSV, text)
				require.NoError(t, err)
				require.Equal(t, weather, formatKernel(m.Kernel))
				require.Equal(t, names, m.Names)
				require.Equal(t, names, m.Kernel.Names())
			})
		}
	}
	check(namedTables, weatherNames)
	check(unnamedTables, nil)
}

func TestRead_SimilarLayouts(t *testing.T) {
	for _, c := range []struct{ text, expected, names string }{
		{"1", "1", ""},
		{",a\na,1", "1", "a"},
		{",1\n1,\n", "0 1; 1 0", ""},
		{",1\n,1\n", "0 1; 0 1", ""},
		{"1,\n1,\n", "1 0; 1 0", ""},
		{"0,5;0,5\n0,5;0,5\n", "1/2 1/2; 1/2 1/2", ""},
		{",0.3,0.7\n0.3,,0.7\n0.7,0.3,\n", "0 3/10 7/10; 3/10 0 7/10; 7/10 3/10 0", ""},
		{",0,1\n0,0.5,0.5\n1,1,0\n", "1/2 1/2; 1 0", ""},
		{",0,1\n0,0.5,0.5\n1,0,0\n", "0 0 1; 0 1/2 1/2; 1 0 0", ""},
		{",1,-1\n-1,0.1,0.9\n1,1,0\n", "9/10 1/10; 0 1", "-1 1"},
		{"0,1\n0.5,0.5\n0.5,0.5\n", "1/2 1/2; 1/2 1/2", ""},
		{",0,1,2+\n0,1,0,0\n1,1,0,0\n2+,0,1,0\n", "1 0 0; 1 0 0; 0 1 0", "0 1 2+"},
		{"\tlevel 1\tlevel 2\nlevel 1\t0\t1\nlevel 2\t1\t0\n", "0 1; 1 0", "level 1 level 2"},
		{"a 1\ta 2\t1\na 2\ta 1\t1\n", "0 1; 1 0", "a 1 a 2"},
		{",NA,EU\nNA,0,1\nEU,1,0\n", "0 1; 1 0", "NA EU"},
		{",A+,A-\nA-,1,0\nA+,1,0\n", "0 1; 0 1", "A- A+"},
		{",start,end,p\nstart,0,1,0\nend,0,1,0\np,1,0,0\n", "0 1 0; 0 1 0; 1 0 0", "start end p"},
		{"start,middle,end\n0,1,0\n0,0,1\n0,0,1\n", "0 1 0; 0 0 1; 0 0 1", "start middle end"},
		{",some,all\nsome,0.5,0.5\nall,0.5,0.5\n", "1/2 1/2; 1/2 1/2", "some all"},
		{",b,c\na,1,0\nb,0,1\nc,1,0\n", "0 1 0; 0 0 1; 0 1 0", "a b c"},
		{"from,to,p\n10,9,1\n9,10,1\n", "0 1; 1 0", "9 10"},
	} {
		m, err := read(kernelio.CSV, c.text)
		require.NoError(t, err, c.text)
		require.Equal(t, c.expected, formatKernel(m.Kernel), c.text)
		require.Equal(t, c.names, strings.Join(m.Names, " "), c.text)
	}
}

func TestRead_Counts(t *testing.T) {
	for text, expected := range map[string]string{
		"1,3\n2,2\n":           "1/4 3/4; 1/2 1/2",
		",1,2\n1,1,3\n2,2,2\n": "1/4 3/4; 1/2 1/2",
		"from,to,n\na,b,2\nb,a,1\na,b,1\na,a,1\n":      "1/4 3/4; 1 0",
		"col_0,a,b,All\na,1,3,4\nb,2,2,4\nAll,3,5,8\n": "1/4 3/4; 1/2 1/2",
		"row_0,0,1,All\n0,1,3,4\n1,2,2,4\nAll,3,5,8\n": "1/4 3/4; 1/2 1/2",
		",0,1,Sum\n0,1,3,4\n1,2,2,4\n":                 "1/4 3/4; 1/2 1/2",
		"a,b,total\n1,3,4\n2,2,4\n":                    "1/4 3/4; 1/2 1/2",
		",a,b\na,1,3\nb,2,2\n\nn,8,\n":                 "1/4 3/4; 1/2 1/2",
	} {
		m, err := read(kernelio.CSV, text, kernelio.Counts())
		require.NoError(t, err, text)
		require.Equal(t, expected, formatKernel(m.Kernel), text)
		require.Equal(t, kernelio.Counted, m.Repair.Step)
	}
	for text, cause := range map[string]string{
		"1;1.234\n2;2\n":        "thousands separator",
		"1,\"1,234\"\n2,2\n":    "thousands separator",
		",5,7\n5,,2\n7,2,\n":    "names or counts",
		"1,3\n0,0\n":            "line 2: invalid input: the row of state 1 sums to 0",
		"5,1,3\n7,2,2\n":        "not square",
		",1,2\n0,1,3\n1,2,2\n":  "names or counts",
		"x,1,2\n0,1,3\n1,2,2\n": "not square",
		",1\n1,1\n":             "names or counts",
		",a,b\na,1,x\nb,2,\n":   "not square",
	} {
		_, err := read(kernelio.CSV, text, kernelio.Counts())
		require.ErrorContains(t, err, cause, text)
	}
}

// Every combination of the ways to lay out a dense matrix must read as the same kernel.
func TestRead_RandomMatrixLayouts(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(5).Filter(func(rows [][]*big.Rat) bool { return len(rows) > 1 }).Draw(t, "rows")
		for range 10 {
			text := drawMatrixText(t, rows)
			m, err := read(kernelio.CSV, text)
			require.NoError(t, err, text)
			require.Equal(t, formatRows(rows), formatKernel(m.Kernel), text)
		}
	})
}

func drawMatrixText(t *rapid.T, rows [][]*big.Rat) string {
	pick := func(what string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, what) }
	delimiter, zero := pick("delimiter", ",", ";", "\t", " ", ", "), pick("zero", "0", "")
	hasHeader, hasRowNames := rapid.Bool().Draw(t, "hasHeader"), rapid.Bool().Draw(t, "hasRowNames")
	prefix, first := pick("prefix", "", "s"), rapid.IntRange(0, 1).Draw(t, "first")
	corner := pick("corner", "none", "", "state")
	if delimiter == " " || prefix == "" && hasHeader != hasRowNames { // there, an empty cell is ambiguous
		zero = "0"
	}
	order := make([]int, len(rows))
	for j := range order {
		order[j] = j
	}
	if hasHeader && hasRowNames {
		order = rapid.Permutation(order).Draw(t, "order")
	}
	var lines []string
	if hasHeader {
		var cells []string
		if hasRowNames && corner != "none" {
			cells = append(cells, corner)
		}
		for _, j := range order {
			cells = append(cells, prefix+strconv.Itoa(first+j))
		}
		lines = append(lines, strings.Join(cells, delimiter))
	}
	for i, row := range rows {
		var cells []string
		if hasRowNames {
			cells = append(cells, prefix+strconv.Itoa(first+i))
		}
		for _, j := range order {
			if cells = append(cells, row[j].RatString()); row[j].Sign() == 0 {
				cells[len(cells)-1] = zero
			}
		}
		lines = append(lines, strings.Join(cells, delimiter))
	}
	return pick("title", "", "Transitions\n\n") + strings.Join(lines, pick("ending", "\n", "\r\n", "\r", "\n\n")) +
		pick("note", "", "\n", "\n\nUnpublished\n")
}

// No row sum confirms the layout of counts, so a layout may be rejected as ambiguous, but never misread.
func TestRead_CountsAreNeverMisread(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 4).Draw(t, "states")
		rows := testutil.Zeros(n, n)
		for _, row := range rows {
			for _, count := range row {
				count.SetInt64(rapid.Int64Range(0, 3).Draw(t, "count"))
			}
			row[rapid.IntRange(0, n-1).Draw(t, "seen")].SetInt64(rapid.Int64Range(1, 3).Draw(t, "count"))
		}
		if rows[0][0].Sign() == 0 { // if that were the only empty cell, the matrix could be exactly what pandas writes
			rows[1][0].SetInt64(1)
			rows[1][1].SetInt64(0)
		}
		text := drawMatrixText(t, rows)
		m, err := read(kernelio.CSV, text, kernelio.Counts())
		if err != nil {
			require.ErrorContains(t, err, "the Layout option", text)
			return
		}
		for _, row := range rows {
			testutil.Normalize(row)
		}
		require.Equal(t, formatRows(rows), formatKernel(m.Kernel), text)
	})
}

func TestRead_OwnTableSavedBySpreadsheet(t *testing.T) {
	for _, text := range []string{
		"exactmc kernel 1;Total;'=b\nTotal;0,25;0,75\n'=b;1;0\n",
		",,\n\"exactmc kernel 1\",Total,'=b\nTotal,0.25,0.75\n'=b,1,0\n",
		"from\tto\tprobability (exactmc kernel 1)\nTotal\tTotal\t0.25\nTotal\t'=b\t0.75\n'=b\tTotal\t1\n",
	} {
		m, err := read(kernelio.CSV, text)
		require.NoError(t, err, text)
		require.Equal(t, "1/4 3/4; 1 0", formatKernel(m.Kernel), text)
		require.Equal(t, []string{"Total", "=b"}, m.Names, text)
		_, err = read(kernelio.CSV, strings.Replace(text, "kernel 1", "kernel 2", 1))
		require.ErrorContains(t, err, "format version", text)
	}
}
