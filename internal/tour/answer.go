package main

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
)

// maxExactStates is the largest state count for which a report uses the exact solver.
const maxExactStates = 100

// enclosureBits makes an enclosure's width negligible beside the rounding to 12 digits, so both stay under 1e-11.
const enclosureBits = 48

// An answer is an exact or an enclosed result.
type answer struct {
	fraction *big.Rat   // nil if the result is enclosed
	estimate *big.Float // within a relative 2^-enclosureBits of the result
}

func (a answer) String() string {
	if a.fraction != nil {
		return formatFraction(a.fraction)
	}
	return fmt.Sprintf("%.12g", a.estimate)
}

// solveVector calls exact on a small chain, and enclose on a large one or if the fractions exceed a limit.
func solveVector(stateCount int, exact func() ([]*big.Rat, error), enclose func() ([]exactmc.Real, error)) ([]answer, error) {
	if stateCount <= maxExactStates {
		fractions, err := exact()
		if !errors.Is(err, exactmc.ErrTooLarge) {
			answers := make([]answer, len(fractions))
			for i := 0; i < len(fractions) && err == nil; i++ {
				answers[i] = answer{fractions[i], new(big.Float).SetPrec(64).SetRat(fractions[i])}
			}
			return answers, err
		}
	}
	values, err := enclose()
	answers := make([]answer, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		answers[i].estimate, _, err = values[i].Enclose(enclosureBits)
	}
	return answers, err
}

// solveScalar is solveVector for one result.
func solveScalar(stateCount int, exact func() (*big.Rat, error), enclose func() (exactmc.Real, error)) (answer, error) {
	answers, err := solveVector(stateCount, toVectorCall(exact), toVectorCall(enclose))
	if err != nil {
		return answer{}, err
	}
	return answers[0], nil
}

func toVectorCall[T any](call func() (T, error)) func() ([]T, error) {
	return func() ([]T, error) {
		value, err := call()
		return []T{value}, err
	}
}
