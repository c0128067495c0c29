package symbolic

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// A Notation formats expressions as plain text or as LaTeX. Each string field with a verb is a fmt format for the operands.
type Notation struct {
	parentheses, squareRoot, subscript string
	fraction, quotient                 string // quotient takes sums as operands
	productFraction                    string // the denominator is a product
	power, base, fractionalExponent    string // base and fractionalExponent delimit the operands of power
	times, comma, pi, ellipsis         string
	functions                          map[kind]string
	formatLabel                        func(string) string
}

// TextNotation is plain ASCII text, such as 1/2*(1/4)^j.
var TextNotation = &Notation{
	parentheses: "(%s)", squareRoot: "sqrt(%s)", subscript: "%s(%s)",
	fraction: "%s/%s", quotient: "(%s)/(%s)", productFraction: "%s/(%s)",
	power: "%s^%s", base: "%s", fractionalExponent: "(%s/%s)",
	times: "*", comma: ", ", pi: "pi", ellipsis: "...",
	functions:   map[kind]string{exponential: "exp(%s)", logarithm: "log(%s)", phi: "Phi(%s)", phiInv: "PhiInv(%s)", absolute: "abs(%s)"},
	formatLabel: func(s string) string { return s },
}

// LaTeXNotation is LaTeX math mode with amsmath.
var LaTeXNotation = &Notation{
	parentheses: `\left(%s\right)`, squareRoot: `\sqrt{%s}`, subscript: "%s_{%s}",
	fraction: `\frac{%s}{%s}`, quotient: `\frac{%s}{%s}`, productFraction: `\frac{%s}{%s}`,
	power: "%s^{%s}", base: "{%s}", fractionalExponent: "%s/%s",
	times: ` \cdot `, comma: `, \quad `, pi: `\pi`, ellipsis: `\dots`,
	functions: map[kind]string{
		exponential: `\exp\left(%s\right)`, logarithm: `\log\left(%s\right)`, phi: `\Phi\left(%s\right)`,
		phiInv: `\Phi^{-1}\left(%s\right)`, absolute: `\left|%s\right|`,
	},
	formatLabel: func(s string) string { return `\text{` + LaTeXText(s) + "}" },
}

// Parenthesize encloses s in parentheses.
func (n *Notation) Parenthesize(s string) string { return fmt.Sprintf(n.parentheses, s) }

// FormatPower formats base^exponent. The caller parenthesizes a compound base.
func (n *Notation) FormatPower(base, exponent string) string {
	return fmt.Sprintf(n.power, base, exponent)
}

// FormatQuotient formats the quotient of two sums.
func (n *Notation) FormatQuotient(num, den string) string { return fmt.Sprintf(n.quotient, num, den) }

// FormatSubscript formats the element of the sequence name at index.
func (n *Notation) FormatSubscript(name, index string) string {
	return fmt.Sprintf(n.subscript, name, index)
}

// JoinEquations formats a comma-separated list of equations.
func (n *Notation) JoinEquations(equations []string) string { return strings.Join(equations, n.comma) }

// FormatRat formats q, with its sign in front of the fraction.
func (n *Notation) FormatRat(q *big.Rat) string {
	if q.IsInt() {
		return q.Num().String()
	}
	return formatSign(q.Sign(), true) + fmt.Sprintf(n.fraction, new(big.Int).Abs(q.Num()), q.Denom())
}

// A Summand is a coefficient times a product of formatted factors.
type Summand struct {
	Coef    *big.Rat
	Factors []string
}

// FormatSum formats the sum of summands. It omits zero summands and unit coefficients.
func (n *Notation) FormatSum(summands ...Summand) string {
	var text strings.Builder
	for _, s := range summands {
		if s.Coef.Sign() == 0 {
			continue
		}
		text.WriteString(formatSign(s.Coef.Sign(), text.Len() == 0))
		factors := s.Factors
		if magnitude := n.FormatRat(absRat(s.Coef)); magnitude != "1" || len(factors) == 0 {
			factors = slices.Concat([]string{magnitude}, factors)
		}
		text.WriteString(strings.Join(factors, n.times))
	}
	if text.Len() == 0 {
		return "0"
	}
	return text.String()
}

// formatSign returns the operator that precedes the magnitude of a summand.
func formatSign(sign int, isFirst bool) string {
	switch {
	case isFirst && sign < 0:
		return "-"
	case isFirst:
		return ""
	case sign < 0:
		return " - "
	}
	return " + "
}

var latexEscaper = strings.NewReplacer(
	`\`, `\textbackslash{}`, "^", `\textasciicircum{}`, "~", `\textasciitilde{}`, "`", `\textasciigrave{}`,
	"<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`, `"`, `\texttt{"}`, "--", "-{}-{}",
	"'", `\textquotesingle{}`, ",,", ",{},{}",
	"{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "_", `\_`, "%", `\%`,
)

// LaTeXText escapes s so that LaTeX text mode prints it literally.
func LaTeXText(s string) string { return latexEscaper.Replace(s) }

var decimalOrRange = regexp.MustCompile(`^[-+]?\d[-+.\de]*( to [-+]?\d[-+.\de]*)?$`)

// FormatLaTeXNumber is LaTeXText, with math-mode minus signs if s is a decimal or a range "a to b" of decimals.
func FormatLaTeXNumber(s string) string {
	s = LaTeXText(s)
	if !decimalOrRange.MatchString(s) {
		return s
	}
	return strings.ReplaceAll(s, "-", "$-$")
}
