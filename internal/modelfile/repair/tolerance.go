package repair

import (
	"bytes"
	"math"
	"math/big"
	"strconv"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

const (
	// printoutDigits is the minimum number of significant digits that distinguishes all float64 values.
	printoutDigits = 17
	// floatDigits exceeds the significant digits, and the decimal places, of any float64.
	floatDigits = 1100
)

// newShortener returns a function that maps a float64's printout to its shortest decimal,
// and returns any other number unchanged.
func newShortener() func(*rational.Literal) rational.Literal {
	var text []byte
	var a, b big.Int
	return func(x *rational.Literal) rational.Literal {
		if x.Digits < printoutDigits || x.Digits > floatDigits {
			return *x
		}
		text = x.AppendDecimal(text[:0])
		f, err := strconv.ParseFloat(string(text), 64)
		if err != nil || f == 0 {
			return *x
		}
		text = strconv.AppendFloat(text[:0], f, 'e', -1, 64)
		if bytes.IndexByte(text, 'e') > int(x.Digits) { // as many digits, and a point
			return *x
		}
		shortest, _, _ := rational.Scan(string(text))
		text = strconv.AppendFloat(text[:0], f, 'e', int(x.Digits)-1, 64)
		printout, _, _ := rational.Scan(string(text))
		if printout.Exp != x.Exp || printout.Num(&a).Cmp(x.Num(&b)) != 0 {
			return *x
		}
		return shortest
	}
}

// precision is the decimal places d and significant digits s of a file, as docs/files.md defines them.
type precision struct {
	places, digits int
	relativeError  float64 // of the arithmetic that produced the entries, beyond float64's
}

func (r *groupedTable) measurePrecision(read *numbers) precision {
	p := precision{places: max(r.zeroPlaces, 3)}
	for _, page := range read.list {
		for k := range page {
			p.places, p.digits = max(p.places, int(-page[k].Exp)), max(p.digits, int(page[k].Digits))
		}
	}
	if p.digits < 3 {
		p.digits = 6
	}
	return p
}

// computeTolerance bounds the rounding error in x, whose approximate value is given.
// Tolerances are floats: they only select a repair, which is then made and reported exactly.
func (p precision) computeTolerance(x *rational.Literal, value float64) float64 {
	switch {
	case x.IsFraction():
		return 0
	case x.IsZero():
		return math.Pow10(-p.places) / 2
	}
	leading := int(x.Exp + x.Digits) // 10^(leading-1) <= x < 10^leading
	if leading == 1 && math.Abs(value-1) < 0x1p-51 {
		leading = 0 // 1 may be 0.99... rounded up
	}
	return math.Pow10(max(-p.places, leading-p.digits))/2 + (0x1p-50+p.relativeError)*value
}

// newSimplifier returns a function that maps x to the simplest p/q within its tolerance h, if q^2 h <= 1/20.
//
// Such a fraction is within 1/(2q^2) of x, so it is a convergent of x's continued fraction (Legendre).
// A simpler one is at least 1/q^2 >= 20h away from it, so the first convergent within the tolerance is the simplest.
func (p precision) newSimplifier() func(*rational.Literal) rational.Literal {
	var store [4]big.Int
	return func(x *rational.Literal) rational.Literal {
		value := x.Float()
		// Below 2^-50, q >= 1/(x+h) and h >= 2^-50 x rule out every fraction.
		if x.IsFraction() || x.Exp >= 0 || value < 0x1p-50 || value > 2 {
			return *x
		}
		h := p.computeTolerance(x, value)
		den := rational.PowerOfTen(int(-x.Exp))
		a, b, rem, quo := store[0].Set(x.Num(&store[0])), store[1].Set(den), &store[2], &store[3]
		var p0, q0, p1, q1 float64 = 0, 1, 1, 0 // integers below 2^53, as h >= 2^-100
		for {
			quo.QuoRem(a, b, rem)
			term, _ := quo.Float64()
			if p0, q0, p1, q1 = p1, q1, term*p1+p0, term*q1+q0; !(q1*q1*h <= 1.0/20) {
				return *x
			}
			if rational.ApproximateRatio(rem, den) <= h*q1 { // |x - p/q| = rem/(q den)
				return rational.Fraction(uint64(p1), uint64(q1))
			}
			a, b, rem = b, rem, a
		}
	}
}
