package finitetime

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
)

// Format returns the terms of s in notation n, or its recurrence and initial values if some ratio is irrational.
func (s GeometricSum) Format(n *symbolic.Notation) string {
	j := cmp.Or(s.indexName, "j")
	var summands []symbolic.Summand
	if terms, ok := s.Terms(); ok {
		for _, t := range terms {
			summands = append(summands, symbolic.Summand{Coef: t.Coef, Factors: t.formatFactors(n, j)})
		}
		return n.FormatSum(summands...)
	}
	weights, initial, _ := s.WithContext(context.Background()).MinimalRecurrence() // only the context can fail
	equations := make([]string, 1+len(initial))
	for i, value := range initial {
		previous := n.FormatSubscript("u", fmt.Sprintf("%s-%d", j, i+1))
		summands = append(summands, symbolic.Summand{Coef: weights[len(weights)-1-i], Factors: []string{previous}})
		equations[1+i] = n.FormatSubscript("u", fmt.Sprint(i)) + " = " + n.FormatRat(value)
	}
	equations[0] = n.FormatSubscript("u", j) + " = " + n.FormatSum(summands...)
	return n.JoinEquations(equations)
}

func (t Term) formatFactors(n *symbolic.Notation, j string) (factors []string) {
	if t.Ratio.Sign() == 0 {
		return []string{fmt.Sprintf("[%s = %d]", j, t.Power)}
	}
	if t.Power == 1 {
		factors = append(factors, j)
	} else if t.Power > 1 {
		factors = append(factors, n.FormatPower(j, fmt.Sprint(t.Power)))
	}
	base := n.FormatRat(t.Ratio)
	if !t.Ratio.IsInt() || t.Ratio.Sign() < 0 {
		base = n.Parenthesize(base)
	}
	if base != "1" {
		factors = append(factors, n.FormatPower(base, j))
	}
	return factors
}

// FormatTau formats tau as a sum of c (1 + lambda)/(1 - lambda) over the terms c lambda^k of the autocorrelations s,
// plus a constant for the other terms. It is ErrUndefined if some lambda is irrational.
func (s GeometricSum) FormatTau(ctx context.Context, tau *big.Rat) (text, latex string, err error) {
	terms, ok := s.Terms()
	if !ok {
		return "", "", errs.Undefined("tau depends on an irrational eigenvalue, so it has no such formula; Tau gives its value")
	}
	terms = slices.DeleteFunc(terms, func(t Term) bool { return t.Power > 0 || t.Ratio.Sign() == 0 })
	one, remainders := big.NewRat(1, 1), []*big.Rat{tau}
	for _, t := range terms {
		negated := new(big.Rat).Quo(new(big.Rat).Add(one, t.Ratio), new(big.Rat).Sub(t.Ratio, one))
		remainders = append(remainders, negated.Mul(negated, t.Coef))
	}
	constant, err := rational.Sum(ctx, remainders)
	if err != nil {
		return "", "", err
	}
	format := func(n *symbolic.Notation) string {
		formatOnePlus := func(q *big.Rat) string { return n.FormatSum(symbolic.Summand{Coef: one}, symbolic.Summand{Coef: q}) }
		var summands []symbolic.Summand
		for _, t := range terms {
			quotient := n.FormatQuotient(formatOnePlus(t.Ratio), formatOnePlus(new(big.Rat).Neg(t.Ratio)))
			summands = append(summands, symbolic.Summand{Coef: t.Coef, Factors: []string{quotient}})
		}
		return n.FormatSum(append(summands, symbolic.Summand{Coef: constant})...)
	}
	return format(symbolic.TextNotation), format(symbolic.LaTeXNotation), nil
}
