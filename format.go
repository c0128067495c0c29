package exactmc

import (
	"fmt"
	"io"
	"strings"
)

// String returns the closed form, such as 499/100*(1 - (499/500)^100). A form with thousands of terms is truncated with
// "...".
func (x Real) String() string { return x.value().String() }

// LaTeX returns the closed form for LaTeX's math mode.
func (x Real) LaTeX() string { return x.value().LaTeX() }

// Text returns x as a correctly rounded decimal, with ties to even. As in strconv.FormatFloat, the formats 'e', 'E'
// and 'f' have the given number of digits after the point, and 'g' and 'G' that many significant digits.
func (x Real) Text(format byte, digits int) (string, error) {
	return x.value().Text(format, digits, false)
}

// Format implements fmt.Formatter. The verbs %v, %s and %q give the closed form. The verbs %e, %f and %g, and %v with
// a precision, give correctly rounded decimals of any length, with the flags and width of a float64; %g alone
// gives 16 digits. A number that cannot be rounded prints as %!g(the error); Text returns the error.
func (x Real) Format(state fmt.State, verb rune) {
	digits, hasPrecision := state.Precision()
	format := verb
	switch {
	case verb == 's' || verb == 'q' || verb == 'v' && !hasPrecision:
		if verb == 'v' {
			verb = 's'
		}
		_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), x.String())
		return
	case !strings.ContainsRune("eEfFgGv", verb):
		_, _ = fmt.Fprintf(state, "%%!%c(exactmc.Real=%s)", verb, x.String())
		return
	case verb == 'v':
		format = 'g'
	case verb == 'F':
		format = 'f'
	}
	if !hasPrecision {
		digits = 6
		if format == 'g' || format == 'G' {
			digits = 16
		}
	}
	text, err := x.value().Text(byte(format), digits, state.Flag('#'))
	if err != nil {
		_, _ = fmt.Fprintf(state, "%%!%c(%v)", verb, err)
		return
	}
	_, _ = io.WriteString(state, padNumber(state, text))
}

// padNumber applies the sign flags and the width of state to number.
func padNumber(state fmt.State, number string) string {
	digits, negative := strings.CutPrefix(number, "-")
	sign := ""
	switch {
	case negative:
		sign = "-"
	case state.Flag('+'):
		sign = "+"
	case state.Flag(' '):
		sign = " "
	}
	width, _ := state.Width()
	padding := max(0, width-len(sign)-len(digits))
	switch {
	case state.Flag('-'):
		return sign + digits + strings.Repeat(" ", padding)
	case state.Flag('0'):
		return sign + strings.Repeat("0", padding) + digits
	}
	return strings.Repeat(" ", padding) + sign + digits
}
