package kernelio_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

const (
	weatherLines = "0 0 0.25\n0 1 0.75\n1 1 0.4\n1 2 0.6\n2 0 1\n"
	weatherMTX   = "1 1 0.25\n3 1 1\n1 2 0.75\n2 2 0.4\n2 3 0.6\n"
	coordinate   = "%%MatrixMarket matrix coordinate real general\n"
	drnTop       = "@type: DTMC\n@parameters\n\n@reward_models\n\n@nr_states\n2\n@nr_choices\n2\n@model\n"
	jsonTop      = `{"format": "exactmc kernel", "version": 1, "states": 2, `
	weatherDRN   = `// manually
@type: DTMC
@value_type: rational
@parameters

@placeholders
$0 : 1/4
@reward_models
cost time
@nr_states
3
@nr_choices
3
@model
state 0 [1, $0] init "dry day"
//[x=0]
	action 0 [0.5, 0]
		0 : $0
		1 : 3/4
state 1 [0, 0] wet
	action go [0, -2]
		1 : 0.4
		2 : 0.6
state 2 wet
	action 0
		0 : 1
`
)

// samples hold the weather kernel in each dialect of each format.
var samples = map[kernelio.Format][]string{
	kernelio.CSV: {weatherHeader + weatherRows, weatherBare, "from,to,p\n" + weatherEdges},
	kernelio.JSON: {
		"[[0.25, 0.75, 0],\n[0, \"2\\/5\", 6e-1],\n[\"\\u0031\", 0, 0]]\n",
		`{"transitions": [[2,0,1], [0,0,"1/4"], [0,1,0.75], [1,1,0.4], [1,2,0.6]],` + "\n" +
			`"labels": {"wet": [2, 1]}, "rewards": {"r": [1, "-1/2", 0]}, ` +
			`"names": ["a", "b", "c"], "states": 3, "version": 1, "format": "exactmc kernel"}`,
	},
	kernelio.PRISM: {
		"# Transitions (DTMC)\n3 5\n" + weatherLines,
		"DTMC\n" + weatherLines,
		"3 6\n2 0 1/3 a\n0 0 1/4\n0\t1\t.75\n1 1 4e-1\n1 2 0.6\n2 0 2/3 b\n",
		"STATES 3\nTRANSITIONS 5\n" + weatherMTX,
	},
	kernelio.DRN: {weatherDRN, strings.ReplaceAll(weatherDRN, "\n\n", "\n")},
	kernelio.MatrixMarket: {
		coordinate + "% a note\n3 3 5\n" + weatherMTX,
		"%%MatrixMarket matrix array real general\n3 3\n0.25\n0\n1\n0.75\n0.4\n0\n0\n0.6\n0\n",
	},
}

func TestRead_EncodingsAndLineEndings(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			return testutil.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s))
		}
	}
	for format, texts := range samples {
		for _, text := range texts {
			for _, save := range []func(string) string{
				strings.TrimSpace,
				strings.NewReplacer("\n", "\r\n").Replace,
				strings.NewReplacer("\n", "\r").Replace,
				strings.NewReplacer("\n", " \n").Replace,
				func(s string) string { return "\ufeff\n" + s + "\n\n" },
				utf16(unicode.LittleEndian),
				utf16(unicode.BigEndian),
			} {
				saved := save(text)
				whole, err := read(format, saved)
				require.NoError(t, err, saved)
				require.Equal(t, weather, formatKernel(whole.Kernel), saved)
				bytewise, err := kernelio.Read(iotest.OneByteReader(strings.NewReader(saved)), format)
				require.NoError(t, err, saved)
				require.Equal(t, whole, bytewise, saved)
			}
		}
	}
}

// Every prefix of a file is rejected, or has the whole kernel.
func TestRead_Truncated(t *testing.T) {
	for format, texts := range samples {
		for _, text := range texts {
			for end := range len(text) {
				m, err := read(format, text[:end])
				switch {
				case err != nil:
					require.ErrorIs(t, err, exactmc.ErrInvalid, text[:end])
				default:
					require.Equal(t, weather, formatKernel(m.Kernel), text[:end])
				}
			}
		}
	}
}

func TestRead_SymmetricMatrixMarket(t *testing.T) {
	for _, text := range []string{"array real symmetric\n3 3\n0\n1\n3\n2\n1\n0\n",
		"coordinate integer symmetric\n3 3 4\n2 1 1\n3 1 3\n2 2 2\n3 2 1\n"} {
		m, err := read(kernelio.MatrixMarket, "%%MatrixMarket matrix "+text, kernelio.Counts())
		require.NoError(t, err)
		require.Equal(t, "0 1/4 3/4; 1/4 1/2 1/4; 3/4 1/4 0", formatKernel(m.Kernel))
	}
}

func TestRead_EmbeddedLabelsAndRewards(t *testing.T) {
	m := testutil.Must(read(kernelio.DRN, weatherDRN))
	require.Equal(t, map[string][]int{"init": {0}, "dry day": {0}, "wet": {1, 2}}, m.Labels)
	require.Equal(t, map[string]string{"cost": "3/2 0 0", "time": "1/4 -2 0"}, formatRewards(m))

	m = testutil.Must(read(kernelio.DRN, drnTop+"state 0 [2]\naction 0 [1]\n1 : 1\nstate 1 [0]\naction 0 [0]\n1 : 1\n"))
	require.Equal(t, map[string]string{"default": "3 0"}, formatRewards(m))

	m = testutil.Must(read(kernelio.JSON, samples[kernelio.JSON][1]))
	require.Equal(t, map[string][]int{"wet": {1, 2}}, m.Labels)
	require.Equal(t, map[string]string{"r": "1 -1/2 0"}, formatRewards(m))
}

func TestReadFile_Sidecars(t *testing.T) {
	dir := writeTempFiles(t, map[string]string{
		"p.tra":   "3 5\n" + weatherLines,
		"p.lab":   "# Labels\n0=\"init\" 1=\"deadlock\" 2=\"wet\"\n2: 2 0\n1: 2\n",
		"p.sta":   "# States\n(x,b)\n0:(0,true)\n1:(1,true)\n2:(1,false)\n",
		"p1.srew": "# Reward structure \"cost\"\n# State rewards\n3 1\n0 1\n",
		"p1.trew": "# Reward structure: \"cost\"\n3 2\n0 1 2\n1 2 5\n",
		"p2.srew": "3 0\n",
		"p3.tra":  "1 1\n0 0 1\n",
		"p3.srew": "1 1\n0 7\n",

		"s.tra":            "dtmc\n" + weatherLines,
		"s.lab":            "#DECLARATION\ninit wet\n#END\n0 init\n1 wet\n2 wet\n",
		"s.rain.trans.rew": "0 1 2\n1 2 5\n",
		"s.state.rew":      "2 -0.5\n",

		"m.tra": "STATES 3\nTRANSITIONS 5\n" + weatherMTX,
		"m.lab": "#DECLARATION\nwet\n#END\n2 wet\n3 wet\n",
		"m.rew": "3 4\n",
	})
	open := func(name string) *kernelio.Model { return testutil.Must(kernelio.ReadFile(filepath.Join(dir, name))) }

	prism := open("p.tra")
	require.Equal(t, map[string][]int{"init": {2}, "deadlock": {}, "wet": {1, 2}}, prism.Labels)
	require.Equal(t, []string{"(0,true)", "(1,true)", "(1,false)"}, prism.Kernel.Names())
	require.Equal(t, map[string]string{"cost": "5/2 3 0", "2": "0 0 0"}, formatRewards(prism))
	require.Equal(t, map[string][]int{"init": {0}}, open("p3.tra").Labels)

	storm := open("s.tra")
	require.Equal(t, map[string][]int{"init": {0}, "wet": {1, 2}}, storm.Labels)
	require.Equal(t, map[string]string{"rain": "3/2 3 0", "default": "0 0 -1/2"}, formatRewards(storm))

	mrmc := open("m.tra")
	require.Equal(t, map[string][]int{"wet": {1, 2}}, mrmc.Labels)
	require.Equal(t, map[string]string{"default": "0 0 4"}, formatRewards(mrmc))
}

func TestReadFile_InvalidSidecars(t *testing.T) {
	for _, c := range [][3]string{
		{"k.lab", "", "empty"},
		{"k.lab", "0=\"init\"\n3: 0\n", "line 2: invalid input: there is no state 3"},
		{"k.lab", "0=\"init\"\n0: 1\n", `the label "1" is not declared`},
		{"k.lab", "0=\"a\" 0=\"b\"\n", "two labels"},
		{"k.lab", "#DECLARATION\ninit\n", "no #END"},
		{"k.lab", "0 init\n", "declares no label"},
		{"k.sta", "(x)\n0:(0)\n", "lists 1 of 3"},
		{"k.sta", "(x)\n0:(0)\n1:(0)\n2:(1)\n", "both named"},
		{"k.srew", "3 2\n0 1\n", "declares 2 rewards"},
		{"k.srew", "3 1\n4 1\n", "there is no state 4"},
		{"k.srew", "2 1\n0 1\n", "header"},
		{"k.trew", "3 1\n0 2 1\n", "which has probability 0"},
		{"k.trew", "3 1\n0 2\n", "should be 2 states and a reward"},
		{"k.trans.rew", "0 1 1\n0 1\n", "line 2"},
		{"k.trans.rew", "0 1\n", "should be 2 states and a reward"},
		{"k.state.rew", "0 1 1\n", "should be 1 state and a reward"},
		{"k.state.rew", "0 1\n1 1\n0 2\n", "line 3: invalid input: state 0 has a second reward"},
		{"k.srew", "3 2\n1 0\n1 2\n", "state 1 has a second reward"},
		{"k.trans.rew", "0 1 1\n0 0 1\n0 1 1\n", "line 3: invalid input: the transition from state 0 to state 1 has a second reward"},
		{"k.trew", "3 2\n0 1 1\n0 1 1\n", "has a second reward"},
		{"k.srew", "# Reward structure \"a\"\n# Reward structure \"b\"\n3 0\n", "a second reward structure"},
		{"k.rewi", "1 2 1\n", "TRANSITIONS m"},
		{"k.rewi", "TRANSITIONS 2\n1 2 1\n", "2 rewards"},
		{"k.lab", "0=\"a\" 1=\"a\"\n", `two labels are named "a"`},
		{"k.lab", "0=\"a\"\n1", "a colon"},
		{"k.lab.gz", "\x1f\x8b", "decompress it"},
		{"k.exactmc", "exactmc kernel 2\nend\n", `version "2"`},
		{"k.exactmc", "exactmc kernel 1\nstate 0 \"a\"\n", "truncated"},
		{"k.exactmc", "exactmc kernel 1\nstate 0 \"a\"\nend\n", "1 names for 3 states"},
		{"k.exactmc", "exactmc kernel 1\nstate 1 \"a\"\nend\n", "expected 0"},
		{"k.exactmc", "exactmc kernel 1\nreward default \"cost\"\nend\n", `has the reward "default"`},
		{"k.exactmc", "exactmc kernel 1\nlabel a \"b\"\nlabel a \"c\"\nend\n", "twice"},
	} {
		dir := writeTempFiles(t, map[string]string{"k.tra": "3 5\n" + weatherLines, c[0]: c[1]})
		_, err := kernelio.ReadFile(filepath.Join(dir, "k.tra"))
		require.ErrorIs(t, err, exactmc.ErrInvalid, c[1])
		require.ErrorContains(t, err, c[0]+": ")
		require.ErrorContains(t, err, c[2])
	}
}

var badFiles = map[kernelio.Format][][2]string{
	kernelio.CSV: {
		{" \n,,\n", "empty"},
		{"0.5,0.5\nNA,1\n", "line 2: column 1: invalid input: NA is a missing value"},
		{"1.5,-0.5\n1,0\n", "line 1: column 2: invalid input: the entry -0.5 is negative"},
		{weatherHeader + "Sun,about 0.25,0.75,0\nNuée,0,0.4,0.6\nheavy rain,1,0,0\n", `line 2: column 2: invalid input: "about 0.25"`},
		{"0,0,1\n0,1\n1,0,0\n", "line 2: invalid input: the row \"0\" has 2 entries and needs 3"},
		{"0.5,0.5\n0.5,0.5\n0.5,0.5\n", "an extra row"},
		{"a,b\n0.2,0.3\n0.5,0.5\n0.5,0.5\n", "2 names and there are 3 rows"},
		{",a,b\na,1,0\nc,1,0\n", `the column "b" has no row`},
		{",a,b\na,1,0\na,1,0\n", `line 3: invalid input: two rows are named "a"`},
		{"1,x\n1,\n", "not square"},
		{"a,b\n", "no table of numbers"},
		{"\r\n,a\r\n\xe9,1", "line 3: invalid input: the file is not UTF-8"},
		{"from,to,p\na,a,0.5\na,b,0.5\n", `line 3: invalid input: no entry leaves state 1 ("b")`},
		{"from,to,p\na,a,1,5\n", "more cells"},
		{"from,to\na,b\nb,a\na,a\n", "no column headed probability"},
		{"exactmc kernel 2,0\n0,1\n", `version "2"`},
	},
	kernelio.JSON: {
		{"[]", "no states"},
		{"[[1,0],\n[1,0],\n]", "line 2: invalid input: the file is not JSON"},
		{"[[1,0],\n[null,1]]", `line 2: invalid input: "null" is not a number`},
		{"[[1,0],[1]]", "not square"},
		{"[[1]] [[1]]", "more follows"},
		{"[1]", "a row is 1; must be an array"},
		{" \n", "empty"},
		{"[[1,0],\n[1", "line 2: invalid input: the file is truncated"},
		{jsonTop + `"names": [null, "a"]}`, "a name is null"},
		{jsonTop + `"transitions": [[0,1,1,1]]}`, "4 elements"},
		{`{"a": [1]}`, "as an array of rows"},
		{`{"format": "exactmc kernel", "version": 2}`, `version "2"`},
		{jsonTop + "\n\"transitions\": [[0,2,1]]}", "line 2: invalid input: there is no state 2"},
		{jsonTop + `"names": ["a"]}`, "1 names for 2 states"},
		{jsonTop + `"names": [1, 2]}`, "a name is 1; must be a string"},
		{jsonTop + `"rewards": {"r": [1]}}`, `the reward "r" has 1 entries`},
		{jsonTop + `"label": {}}`, `the key "label"`},
		{jsonTop + `"states": 2}`, "twice"},
	},
	kernelio.PRISM: {
		{"mdp\n0 0 0 1\n", "MDP"},
		{"2 2 2\n0 0 1 1\n1 0 1 1\n", "MDP"},
		{"dtmc\n0 0 1 1\n", "MDP"},
		{"ctmc\n0 1 3\n", "CTMC"},
		{"# Transitions (CTMC)\n2 2\n0 1 1\n1 0 1\n", "CTMC"},
		{"ma\n", "Markov automaton"},
		{"1 1\n0 0 [0.9, 1]\n", "line 2: invalid input: the file holds an interval model"},
		{"1 1\n0 0 1-p\n", "parametric"},
		{"1 1\r\n\r\n0 1 1\r\n", "line 3: invalid input: there is no state 1: the states are 0 to 0"},
		{"1 1\n0 0 1\n0 0 0\n", "more than the 1 transitions"},
		{"2 2\n0 0 1\n1 0 0\n", "line 3: invalid input: the row of state 1 sums to 0"},
		{weatherLines, "not a header"},
		{"30000000 1\n0 0 1\n", "declares 30000000 states"},
		{"1 1\n0 0 1\n# \xff\n", "line 3: invalid input: the file is not UTF-8"},
	},
	kernelio.DRN: {
		{"@type: MDP\n", "MDP"},
		{"@type: Markov Automaton\n", "Markov automaton"},
		{"@type: DTMC\n@value_type: double-interval\n", "interval"},
		{"@type: DTMC\n@parameters\np q\n", "line 3: invalid input: the file holds a parametric model"},
		{drnTop + "state 0\naction 0\n0 : [0.5, 1]\n", "interval"},
		{drnTop + "state 0\naction 0\n0 : 1\naction 1\n", "second action"},
		{"@type: DTMC\n@placeholders\n$0 : 1\n$0 : 1/2\n", "$0 twice"},
		{drnTop + "state 0 init [1]\n", "directly after the index"},
		{drnTop + "state 0\naction 0 [1] [2]\n", "must end the line"},
		{drnTop + "state 1\n", "is 1; expected 0"},
		{drnTop + "state 0 [1, 2]\n", "one value for each"},
		{drnTop + "state 0\naction 0\n0 : $1\n", `"$1" is not a number`},
	},
	kernelio.MatrixMarket: {
		{"1 1 1\n1 1 1\n", "not a banner"},
		{"%%MatrixMarket matrix coordinate pattern general\n", "pattern"},
		{"%%MatrixMarket matrix array real skew-symmetric\n", "skew-symmetric"},
		{"%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n1 2 1\n", "above the diagonal"},
		{coordinate + "2 3 0\n", "not square"},
		{coordinate + "1 1 1\n0 0 1\n", "line 3: invalid input: there is no state 0: the states are 1 to 1"},
		{coordinate + "2 2 1\n1 1 1\n", "no entry leaves state 1"},
	},
}

func TestRead_InvalidFiles(t *testing.T) {
	for format, cases := range badFiles {
		for _, c := range cases {
			m, err := read(format, c[0])
			require.Nil(t, m, c[0])
			require.ErrorIs(t, err, exactmc.ErrInvalid, c[0])
			require.ErrorContains(t, err, c[1], c[0])
		}
	}
}

func TestReadFile_Extensions(t *testing.T) {
	dir := writeTempFiles(t, map[string]string{"K.CSV": weatherBare, "k.xlsx": "PK", "k": weatherBare})
	require.Equal(t, weather, formatKernel(testutil.Must(kernelio.ReadFile(filepath.Join(dir, "K.CSV"))).Kernel))
	_, err := kernelio.ReadFile(filepath.Join(dir, "k.xlsx"))
	require.ErrorContains(t, err, "save the sheet as CSV")
	_, err = kernelio.ReadFile(filepath.Join(dir, "k"))
	require.ErrorContains(t, err, "names no format")
	_, err = kernelio.ReadFile(filepath.Join(dir, "absent.csv"))
	require.ErrorIs(t, err, fs.ErrNotExist)
}
