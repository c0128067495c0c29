package kernelio_test

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

func TestRead_RowSumRepair(t *testing.T) {
	for _, c := range []struct {
		text, expected, report string
		opts                   []kernelio.Option
	}{
		{"0.333333,0.666667\n0.5,0.5", "333333/1000000 666667/1000000; 1/2 1/2", "read exactly as written", nil},
		{"0.10000000000000001,0.89999999999999999\n1,0",
			"10000000000000001/100000000000000000 89999999999999999/100000000000000000; 1 0", "read exactly as written", nil},
		{"5.000000000000000000e-01 5.000000000000000000e-01\n1 0", "1/2 1/2; 1 0", "read exactly as written", nil},
		{"1 0\n4.000000000000000222e-01 5.999999999999999778e-01", "1 0; 2/5 3/5",
			"float64 printouts read as their shortest decimals: 1 row changed, most of all the entry from state 1 to 0, by about 2.2e-17",
			[]kernelio.Option{kernelio.Strict()}},
		{"0.1667,0.8333,0\n0.3333,0.3333,0.3333\n0.999,0,0.001", "1/6 5/6 0; 1/3 1/3 1/3; 999/1000 0 1/1000",
			"rounded decimals read as simple fractions: 2 rows changed, most of all the entry from state 0 to 0, by about 3.3e-05", nil},
		{"33.3%,33.3%,33.3%\n0,100%,0\n0,0,100%", "1/3 1/3 1/3; 0 1 0; 0 0 1",
			"rounded decimals read as simple fractions: 1 row changed, most of all the entry from state 0 to 0, by about 0.00033", nil},
		{"0.5,0.5\n3e-07,1", "1/2 1/2; 3/10000003 10000000/10000003",
			"rounded rows divided by their sums: 1 row changed, most of all the entry from state 1 to 1, by about 3e-07", nil},
		{"0.33,0.66\n1,0", "1/3 2/3; 1 0",
			"rounded rows divided by their sums: 1 row changed, most of all the entry from state 0 to 1, by about 0.0067",
			[]kernelio.Option{kernelio.AllowMiss(0.01)}},
		{"0.25,0,1\n0.75,0.4,0\n0,0.6,0", weather, "read exactly as written", []kernelio.Option{kernelio.Transpose()}},
		{"1,0\n3,1", "1/4 3/4; 0 1", "counts divided by their row sums: 1 row changed",
			[]kernelio.Option{kernelio.Transpose(), kernelio.Counts()}},
	} {
		m, err := read(kernelio.CSV, c.text, c.opts...)
		require.NoError(t, err, c.text)
		require.Equal(t, c.expected, formatKernel(m.Kernel), c.text)
		require.Equal(t, c.report, m.Repair.String(), c.text)
	}
}

func TestRead_RowSumErrorIsCapped(t *testing.T) {
	// Twenty entries of three decimal places have a total tolerance of 1/100.
	table := func(last string) string { return strings.Repeat(strings.Repeat("0.050,", 19)+last+"\n", 20) }
	m, err := read(kernelio.CSV, table("0.055"))
	require.NoError(t, err)
	require.Equal(t, "11/201", m.Kernel.At(0, 19).RatString())
	_, err = read(kernelio.CSV, table("0.056"))
	require.ErrorContains(t, err, "sums to 1.006")
}

func TestRead_RejectsWrongRowSums(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		opts        []kernelio.Option
	}{
		{"0.5,0.5\n0.5,0.4", "line 2: invalid input: the row of state 1 sums to 0.9, not 1", nil},
		{",a,b\na,0.25,0.749992\nb,1,0", `line 2: invalid input: the row of state 0 ("a") sums to 0.999992, not 1`, nil},
		{"0.25,0.749992\n1,0", "AllowMiss(9e-06)", nil},
		{"0.33,0.66\n1,0", "sums to 0.99", []kernelio.Option{kernelio.AllowMiss(0.00999)}},
		{"1/3,665/1000\n1/2,1/2", "sums to 599/600", nil},
		{"0.25,0,1\n0.75,0.4,0\n0,0.6,0", "the columns sum to 1 instead, and the Transpose option", nil},
		{weatherBare, "omit the Transpose option", []kernelio.Option{kernelio.Transpose()}},
		{"25,70\n50,10", "the Counts option", nil},
		{"1,0\n0.9,0.09999999999999998",
			"line 2: invalid input: the row of state 1 sums to 0.99999999999999998, not 1: rounding explains that",
			[]kernelio.Option{kernelio.Strict()}},
	} {
		_, err := read(kernelio.CSV, c.text, c.opts...)
		require.ErrorIs(t, err, exactmc.ErrInvalid, c.text)
		require.ErrorContains(t, err, c.cause, c.text)
	}
}

func TestRead_RepairMatchesReference(t *testing.T) {
	seen := map[string]int{}
	testutil.Check(t, func(t *rapid.T) {
		for range 5 {
			cells := drawRounded(t)
			var text strings.Builder
			for _, row := range cells {
				text.WriteString(strings.Join(row, ",") + "\n")
			}
			expected, step := applyReferenceRepair(cells)
			m, err := read(kernelio.CSV, text.String())
			if expected == nil {
				seen["rejected"]++
				require.ErrorIs(t, err, exactmc.ErrInvalid, text.String())
				continue
			}
			require.NoError(t, err, text.String())
			require.Equal(t, formatRows(expected), formatKernel(m.Kernel), text.String())
			checkReport(t, m.Repair, step, cells, expected)
			seen[m.Repair.Step.String()]++
		}
	})
	require.Len(t, seen, 5, "each outcome should have been tried: %v", seen)
}

func checkReport(t *rapid.T, actual kernelio.Repair, step kernelio.Step, cells [][]string, rows [][]*big.Rat) {
	expected := kernelio.Repair{Largest: new(big.Rat)}
	for i, row := range rows {
		changed := 0
		for j, p := range row {
			change := new(big.Rat).Sub(p, parseRat(cells[i][j]))
			if change.Abs(change).Cmp(expected.Largest) > 0 {
				expected.Step, expected.Largest, expected.From, expected.To = step, change, i, j
			}
			changed = max(changed, change.Sign())
		}
		expected.Rows += changed
	}
	require.Equal(t, expected.Largest.RatString(), actual.Largest.RatString())
	expected.Largest = actual.Largest
	require.Equal(t, expected, actual)
}

// drawRounded prints a kernel as programs do, sometimes with an error in one entry.
func drawRounded(t *rapid.T) [][]string {
	rows := testutil.Rows(6).Draw(t, "rows")
	verb := rapid.SampledFrom([]string{"%.2f", "%.3f", "%.4f", "%.7f", "%.16f", "%.3g", "%.6g", "%.17g", "%v", "%.18e",
		"%.25e"}).Draw(t, "verb")
	perturbation := rapid.SampledFrom([]float64{0, 0, 0, 0, 5e-13, 2e-12, 1e-6, 2e-4, 1e-3, 6e-3}).Draw(t, "perturbation")
	cells := make([][]string, len(rows))
	for i, row := range rows {
		for _, p := range row {
			f, _ := p.Float64()
			cells[i], perturbation = append(cells[i], fmt.Sprintf(verb, f+perturbation)), 0
		}
	}
	return cells
}

func parseRat(text string) *big.Rat {
	q, _ := new(big.Rat).SetString(text)
	return q
}

func powerOfTen(k int) *big.Rat { return parseRat("1e" + strconv.Itoa(k)) }

func countDigitsAndPlaces(text string) (digits, places int) {
	mantissa, exponent, _ := strings.Cut(text, "e")
	integerPart, fraction, _ := strings.Cut(mantissa, ".")
	exp, _ := strconv.Atoi(exponent)
	return len(strings.TrimLeft(integerPart+fraction, "0")), len(fraction) - exp
}

func shortenPrintout(text string) string {
	digits, places := countDigitsAndPlaces(text)
	f, _ := strconv.ParseFloat(text, 64)
	if digits >= 17 && parseRat(strconv.FormatFloat(f, 'e', digits-1, 64)).Cmp(parseRat(text)) == 0 || digits == 0 && places >= 16 {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return text
}

// findSimplestFraction is the fraction of minimum denominator in [lo, hi], by the Stern-Brocot recursion.
func findSimplestFraction(lo, hi *big.Rat) *big.Rat {
	floor := new(big.Rat).SetInt(new(big.Int).Quo(lo.Num(), lo.Denom()))
	if lo.IsInt() {
		return floor
	}
	if next := new(big.Rat).Add(floor, powerOfTen(0)); next.Cmp(hi) <= 0 {
		return next
	}
	a, b := new(big.Rat).Sub(hi, floor), new(big.Rat).Sub(lo, floor)
	rest := findSimplestFraction(a.Inv(a), b.Inv(b))
	return rest.Add(floor, rest.Inv(rest))
}

func computeRowSumError(row []*big.Rat) *big.Rat {
	sum := big.NewRat(-1, 1)
	for _, p := range row {
		sum.Add(sum, p)
	}
	return sum.Abs(sum)
}

// applyReferenceRepair is the rule of docs/files.md, word for word, in big.Rat. It returns nil for a rejection.
func applyReferenceRepair(cells [][]string) ([][]*big.Rat, kernelio.Step) {
	apply := func(value func(string) *big.Rat) (rows [][]*big.Rat, stochastic bool) {
		rows, stochastic = make([][]*big.Rat, len(cells)), true
		for i := range cells {
			for _, cell := range cells[i] {
				rows[i] = append(rows[i], value(cell))
			}
			stochastic = stochastic && computeRowSumError(rows[i]).Sign() == 0
		}
		return rows, stochastic
	}
	d, s := 3, 0
	short, ok := apply(func(cell string) *big.Rat {
		digits, places := countDigitsAndPlaces(shortenPrintout(cell))
		d, s = max(d, places), max(s, digits)
		return parseRat(shortenPrintout(cell))
	})
	if ok {
		return short, kernelio.ShortestDecimals
	}
	written, ok := apply(parseRat)
	if ok {
		return written, kernelio.AsWritten
	}
	if s < 3 {
		s = 6
	}
	for i, row := range short {
		hasOnlySelfLoop := new(big.Rat).Add(row[i], computeRowSumError(row)).Cmp(powerOfTen(0)) == 0
		if hasOnlySelfLoop && computeRowSumError(row).Cmp(big.NewRat(1, 1<<50)) > 0 {
			return nil, 0
		}
		total := new(big.Rat)
		for _, x := range row {
			total.Add(total, computeReferenceTolerance(x, d, s))
		}
		if m := computeRowSumError(row); m.Cmp(powerOfTen(-12)) > 0 && (m.Cmp(total) > 0 || m.Cmp(big.NewRat(1, 200)) > 0) {
			return nil, 0
		}
	}
	if simple, ok := apply(func(cell string) *big.Rat { return findReferenceFraction(parseRat(shortenPrintout(cell)), d, s) }); ok {
		return simple, kernelio.SimplestFractions
	}
	for _, row := range written {
		testutil.Normalize(row)
	}
	return written, kernelio.Rescaled
}

func computeReferenceTolerance(x *big.Rat, d, s int) *big.Rat {
	exponent := -d
	if x.Sign() > 0 {
		leading := 2
		for x.Cmp(powerOfTen(leading-1)) < 0 || leading == 1 && x.Cmp(powerOfTen(0)) == 0 {
			leading--
		}
		exponent = max(exponent, leading-s)
	}
	h := new(big.Rat).Mul(powerOfTen(exponent), big.NewRat(1, 2))
	return h.Add(h, new(big.Rat).Mul(x, new(big.Rat).SetFloat64(math.Ldexp(1, -50))))
}

func findReferenceFraction(x *big.Rat, d, s int) *big.Rat {
	if x.Sign() == 0 {
		return x
	}
	h := computeReferenceTolerance(x, d, s)
	simple := findSimplestFraction(new(big.Rat).Sub(x, h), new(big.Rat).Add(x, h))
	q := new(big.Rat).SetInt(simple.Denom())
	if q.Mul(q, q).Mul(q, h).Cmp(big.NewRat(1, 20)) > 0 {
		return x
	}
	return simple
}

// To three digits, 1 is within 0.0005 of what it was rounded from, not within 0.005.
func TestRead_ToleranceOfOne(t *testing.T) {
	_, err := read(kernelio.CSV, "1,0.004\n0.125,0.875\n")
	require.ErrorContains(t, err, "sums to 1.004")
}
