package rational

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// Parse reads a fraction of integers, or a decimal with an optional exponent, in base 10.
func Parse(s string) (*big.Rat, error) {
	magnitude, negative, err := Scan(strings.TrimSpace(s))
	if err != nil {
		return nil, err
	}
	q := magnitude.Rat()
	if negative {
		q.Neg(q)
	}
	return q, nil
}

// A Literal is an unsigned number as it was written: Num/Den * 10^Exp, not reduced. It does not allocate unless a part
// overflows a uint64. The zero value is the decimal 0.
type Literal struct {
	num, den     uint64 // den is 0 in a decimal
	large        *bigParts
	decimalShape // one field, because the compiler holds only structs of up to four fields in registers
}

type decimalShape struct {
	Exp    int32 // the decimal exponent of the last digit: -4 in 0.1250
	Digits int32 // the significant digits: 4 in 0.1250
}

type bigParts struct{ num, den *big.Int }

// wordDigits is how many decimal digits always fit in a uint64.
const wordDigits = 19

// Fraction returns the literal num/den, where den > 0.
func Fraction(num, den uint64) Literal { return Literal{num: num, den: den} }

// Scan parses the syntax of Parse without surrounding white space, and returns the magnitude and the sign.
func Scan(s string) (magnitude Literal, negative bool, err error) {
	if len(s) > limit.LiteralLength {
		return Literal{}, false, errs.TooLarge("a number of %d characters exceeds LiteralLength = %d", len(s), limit.LiteralLength)
	}
	body, negative := cutSign(s)
	integerPart, rest := cutDigits(body)
	if integerPart != "" && strings.HasPrefix(rest, "/") {
		magnitude, err = scanFraction(s, integerPart, rest[1:])
	} else {
		magnitude, err = scanDecimal(s, integerPart, rest)
	}
	return magnitude, negative && !magnitude.IsZero(), err
}

func scanFraction(s, numerator, rest string) (Literal, error) {
	denominator, rest := cutDigits(rest)
	if denominator == "" || rest != "" {
		return Literal{}, newSyntaxError(s)
	}
	switch numerator, denominator = trimZeros(numerator), trimZeros(denominator); {
	case denominator == "":
		return Literal{}, errs.Invalid("%.40q has a zero denominator", s)
	case numerator == "":
		return Fraction(0, 1), nil
	case max(len(numerator), len(denominator)) <= wordDigits:
		return Fraction(appendDigits(0, numerator), appendDigits(0, denominator)), nil
	}
	return Literal{den: 1, large: &bigParts{parseInteger(numerator), parseInteger(denominator)}}, nil
}

func scanDecimal(s, integerPart, rest string) (Literal, error) {
	fraction, exp := "", 0
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	if integerPart == "" && fraction == "" {
		return Literal{}, newSyntaxError(s)
	}
	if rest != "" {
		unsigned, _ := cutSign(rest[1:])
		if digits, tail := cutDigits(unsigned); rest[0] != 'e' && rest[0] != 'E' || digits == "" || tail != "" {
			return Literal{}, newSyntaxError(s)
		}
		var err error
		if exp, err = strconv.Atoi(rest[1:]); err != nil || exp > limit.LiteralExponent || exp < -limit.LiteralExponent {
			return Literal{}, errs.TooLarge("exponent of %.40q exceeds the limit LiteralExponent = %d", s, limit.LiteralExponent)
		}
	}
	var x Literal
	x.Exp = int32(exp - len(fraction))
	if integerPart = trimZeros(integerPart); integerPart == "" {
		fraction = trimZeros(fraction)
	}
	x.Digits = int32(len(integerPart) + len(fraction))
	if x.Digits <= wordDigits {
		x.num = appendDigits(appendDigits(0, integerPart), fraction)
	} else {
		x.large = &bigParts{parseInteger(integerPart + fraction), big.NewInt(1)}
	}
	return x, nil
}

func newSyntaxError(s string) error {
	return errs.Invalid("%.40q is not a number such as 49/50, 0.98 or 1e-3", s)
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && s[i]-'0' < 10 {
		i++
	}
	return s[:i], s[i:]
}

func trimZeros(digits string) string { return strings.TrimLeft(digits, "0") }

func appendDigits(x uint64, digits string) uint64 {
	for i := range len(digits) {
		x = 10*x + uint64(digits[i]-'0')
	}
	return x
}

// parseInteger parses digits by divide and conquer, because SetString takes quadratic time.
func parseInteger(digits string) *big.Int {
	if len(digits) <= 2000 {
		z, _ := new(big.Int).SetString(digits, 10)
		return z
	}
	half := len(digits) / 2
	z := parseInteger(digits[:half])
	return z.Add(z.Mul(z, PowerOfTen(len(digits)-half)), parseInteger(digits[half:]))
}

var powersOfTen = func() (powers [64]big.Int) {
	powers[0].SetInt64(1)
	for k := 1; k < len(powers); k++ {
		powers[k].Mul(&powers[k-1], big.NewInt(10))
	}
	return powers
}()

// PowerOfTen returns 10^k, which is read-only.
func PowerOfTen(k int) *big.Int {
	if k < len(powersOfTen) {
		return &powersOfTen[k]
	}
	z := new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(k)), nil)
	return z.Lsh(z, uint(k))
}

// IsZero reports whether x is 0.
func (x *Literal) IsZero() bool { return x.num == 0 && x.large == nil }

// IsFraction reports whether x was written with a slash.
func (x *Literal) IsFraction() bool { return x.den != 0 }

// DivideFraction returns x/divisor, where x is a nonzero fraction and divisor > 0.
func (x *Literal) DivideFraction(divisor int64) Literal {
	den := big.NewInt(divisor)
	return Literal{den: 1, large: &bigParts{x.Num(new(big.Int)), den.Mul(den, x.Den(new(big.Int)))}}
}

// Hash is the same for literals that are ==.
func (x *Literal) Hash() uint64 {
	const fibonacciMultiplier = 0x9e3779b97f4a7c15
	return ((x.den+uint64(uint32(x.Exp)))*fibonacciMultiplier>>20 + x.num) * fibonacciMultiplier
}

// Num returns a fraction's numerator or a decimal's significand. The result is read-only and may be stored in scratch.
func (x *Literal) Num(scratch *big.Int) *big.Int {
	if x.large != nil {
		return x.large.num
	}
	return scratch.SetUint64(x.num)
}

// Den returns a fraction's denominator, or 1, as Num does.
func (x *Literal) Den(scratch *big.Int) *big.Int {
	if x.large != nil {
		return x.large.den
	}
	return scratch.SetUint64(max(x.den, 1))
}

// AppendDecimal appends the decimal x with an exponent, as in 1250e-4.
func (x *Literal) AppendDecimal(text []byte) []byte {
	if x.large != nil {
		text = x.large.num.Append(text, 10)
	} else {
		text = strconv.AppendUint(text, x.num, 10)
	}
	return strconv.AppendInt(append(text, 'e'), int64(x.Exp), 10)
}

// Rat returns the value of x.
func (x *Literal) Rat() *big.Rat {
	var a, b big.Int
	switch {
	case x.IsZero():
		return new(big.Rat)
	case x.Exp > 0:
		return reduceUncancelable(a.Mul(x.Num(&a), PowerOfTen(int(x.Exp))), one)
	case x.Exp < 0:
		return reduceUncancelable(x.Num(&a), PowerOfTen(int(-x.Exp)))
	}
	return reduceUncancelable(x.Num(&a), x.Den(&b))
}

// Float returns x to within 4 roundings. Outside the range of a float64 it underflows or overflows.
func (x *Literal) Float() float64 {
	switch {
	case x.IsZero():
		return 0
	case x.large != nil && x.IsFraction():
		return ApproximateRatio(x.large.num, x.large.den)
	case x.large != nil && x.Exp < 0:
		return ApproximateRatio(x.large.num, PowerOfTen(int(-x.Exp)))
	case x.large != nil:
		return ApproximateRatio(x.large.num, PowerOfTen(0)) * math.Pow10(int(x.Exp))
	case x.IsFraction():
		return float64(x.num) / float64(x.den)
	}
	return float64(x.num) * math.Pow10(int(x.Exp))
}

// ApproximateRatio returns num/den to within 2 roundings, for den > 0.
func ApproximateRatio(num, den *big.Int) float64 {
	if num.IsUint64() && den.IsUint64() {
		return float64(num.Uint64()) / float64(den.Uint64())
	}
	var a, b big.Float
	f, _ := a.Quo(a.SetPrec(64).SetInt(num), b.SetPrec(64).SetInt(den)).Float64()
	return f
}
