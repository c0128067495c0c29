package exactmc

import (
	"math/big"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// ParseRat parses a fraction such as "49/50", or a decimal such as "0.98" or "1e-3", exactly and in base 10 only. Other text
// is ErrInvalid, and a length or exponent above the limits is ErrTooLarge.
func ParseRat(s string) (*big.Rat, error) { return rational.Parse(s) }

// Q is ParseRat for a literal. It panics if s is invalid.
func Q(s string) *big.Rat {
	q, err := ParseRat(s)
	if err != nil {
		panic(err)
	}
	return q
}

// Vec parses a vector literal with space-separated entries: "1/2 0.25 1/4". It panics if s is invalid.
func Vec(s string) []*big.Rat {
	var v []*big.Rat
	for field := range strings.FieldsSeq(s) {
		v = append(v, Q(field))
	}
	return v
}

// Mat parses a matrix literal with semicolons or line breaks between its rows: "1 0; 1/2 1/2". It panics if s is invalid.
func Mat(s string) [][]*big.Rat {
	var rows [][]*big.Rat
	for text := range strings.SplitSeq(strings.ReplaceAll(s, "\n", ";"), ";") {
		if row := Vec(text); row != nil {
			rows = append(rows, row)
		}
	}
	return rows
}
