package chaintest_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

func writeTemporaryFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "points.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// writeStarts writes draws of N(0, 1) and N(100, 1), and returns them.
func writeStarts(t *testing.T) (path string, points [][2]float64) {
	var text bytes.Buffer
	require.NoError(t, chaintest.WriteStartPoints(&text, func(r *rand.Rand) []float64 {
		points = append(points, [2]float64{r.NormFloat64(), 100 + r.NormFloat64()})
		return points[len(points)-1][:]
	}, 2500))
	return writeTemporaryFile(t, text.String()), points
}

// formatEnds advances every tenth point, or all of them with too much noise, and formats the index and the coordinates.
func formatEnds(points [][2]float64, header, rowFormat string, isFaulty bool) string {
	r := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString(header)
	for i, x := range points {
		if isFaulty {
			x = [2]float64{r.NormFloat64(), 100 + 1.6*r.NormFloat64()}
		} else if i%10 == 0 {
			x = [2]float64{r.NormFloat64(), 100 + r.NormFloat64()}
		}
		fmt.Fprintf(&text, rowFormat, i, x[0], x[1])
	}
	return text.String()
}

func TestCheckEndPoints_Formats(t *testing.T) {
	testutil.SkipUnderRace(t)
	startPath, points := writeStarts(t)
	useDecimalComma := func(text string) string { return strings.ReplaceAll(text, ".", ",") }
	encodeUTF16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for name, c := range map[string]struct {
		header, rowFormat string
		convert           func(string) string
	}{
		"pandas":                    {",x0,x1\n", "%d,%v,%v\n", nil},
		"pandas, unnamed columns":   {",0,1\n", "%d,%v,%v\n", nil},
		"pandas, unnamed, no index": {"0,1\n", "%[2]v,%v\n", nil},
		"pandas, read back":         {"Unnamed: 0,a,b\n", "%d,%v,%v\n", nil},
		"NumPy":                     {"", "%.18[2]e %.18e\n", nil},
		"NumPy, header, 3 decimals": {"# x0,x1\n", "%.3[2]f,%.3f\n", nil},
		"R write.csv":               {`"","V1","V2"` + "\n", "\"%d\",%.15g,%.15g\n", nil},
		"R write.csv2":              {`"";"x0";"x1"` + "\n", "\"%d\";%.15g;%.15g\n", useDecimalComma},
		"R write.table":             {`"x0" "x1"` + "\n", "\"%d\" %.15g %.15g\n", nil},
		"Stan":                      {"# model = m\nlp__,x1,x0\n# Adaptation terminated\n", "%d,%.6[3]g,%.6[2]g\n", nil},
		"Excel":                     {"\ufeffx0,x1\r\n", "%.9[2]G,%.9G\r\n", func(text string) string { return text + ",\r\n,\r\n" }},
		"Excel, Macintosh":          {"x0,x1\r", "%.9[2]G,%.9G\r", nil},
		"Excel, Unicode text":       {"x0\tx1\r\n", "%.9[2]G\t%.9G\r\n", encodeUTF16},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(isFaulty bool) error {
				text := formatEnds(points, c.header, c.rowFormat, isFaulty)
				if c.convert != nil {
					text = c.convert(text)
				}
				return chaintest.CheckEndPoints(startPath, writeTemporaryFile(t, text))
			}
			require.NoError(t, check(false))
			err := check(true)
			require.ErrorIs(t, err, chaintest.ErrFault)
			assert.ErrorContains(t, err, "the spread of x1 drifts wider")
		})
	}
}

func TestCheckEndPoints_SingleColumn(t *testing.T) {
	_, points := writeStarts(t)
	var starts strings.Builder
	for _, x := range points {
		fmt.Fprintln(&starts, x[0])
	}
	for _, text := range []string{
		strings.ReplaceAll(formatEnds(points, "x0\n", "%[2]v\n", false), ".", ","),
		formatEnds(points, `"x0"`+"\n", "\"%d\" %[2]v\n", false),
		formatEnds(points, "0\n", "%[2]v\n", false),
	} {
		require.NoError(t, chaintest.CheckEndPoints(writeTemporaryFile(t, starts.String()), writeTemporaryFile(t, text)))
	}
}

func TestCheckEndPoints_Errors(t *testing.T) {
	startPath, points := writeStarts(t)
	valid := formatEnds(points[:len(points)-1], "x0,x1\n", "%[2]v,%v\n", false)
	var unmoved strings.Builder
	for _, x := range points {
		fmt.Fprintf(&unmoved, "%.6g,%.6g\n", x[0], x[1])
	}
	for name, c := range map[string]struct {
		text     string
		expected error
		message  string
	}{
		"empty":           {"", exactmc.ErrInvalid, "no data rows"},
		"missing row":     {valid, exactmc.ErrInvalid, "has 2499 data rows; must have 2500"},
		"short row":       {valid + "1\n", exactmc.ErrInvalid, "line 2501 has 1 fields"},
		"text":            {valid + "1,high\n", exactmc.ErrInvalid, `field 2 = "high"`},
		"extra column":    {"1,2,3\n", exactmc.ErrInvalid, "3 columns"},
		"partial names":   {"x1,y\n1,2\n", exactmc.ErrInvalid, `no column "x0"`},
		"missing value":   {valid + "1,NA\n", chaintest.ErrFault, "x1 is NaN"},
		"only rounded":    {unmoved.String(), exactmc.ErrUndecided, "never changed"},
		"rows off by one": {formatEnds(append(points[1:], points[0]), "", "%[2]v,%v\n", false), chaintest.ErrFault, "previous replicate"},
		"too few digits":  {formatEnds(points, "", "%.3[2]g,%.3g\n", false), exactmc.ErrUndecided, "x1 is rounded to 3 significant digits"},
	} {
		t.Run(name, func(t *testing.T) {
			err := chaintest.CheckEndPoints(startPath, writeTemporaryFile(t, c.text))
			require.ErrorIs(t, err, c.expected)
			assert.ErrorContains(t, err, c.message)
		})
	}
	require.ErrorIs(t, chaintest.CheckEndPoints(startPath, startPath+".absent"), os.ErrNotExist)
}

func TestWriteStartPoints_RoundTripsValuesAndNames(t *testing.T) {
	var text bytes.Buffer
	var value float64
	draw := func(r *rand.Rand) []float64 { value = r.NormFloat64(); return []float64{1, value} }
	require.NoError(t, chaintest.WriteStartPoints(&text, draw, 1, chaintest.FeatureNames("beta[1,2]", "tau")))
	assert.Equal(t, "\"beta[1,2]\",tau\n1,"+strconv.FormatFloat(value, 'g', -1, 64)+"\n", text.String())
	for _, err := range []error{
		chaintest.WriteStartPoints(&text, draw, 1, chaintest.FeatureNames("=1+1", "tau")),
		chaintest.WriteStartPoints(&text, draw, 0),
		chaintest.WriteStartPoints(nil, draw, 1),
		chaintest.WriteStartPoints(&text, newNormalDraw(0), 1),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
}
