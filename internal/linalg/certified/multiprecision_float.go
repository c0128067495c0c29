package certified

import (
	"math/big"
	"math/bits"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/limb"
)

// A wordFloat is the nonnegative number words * B^exp, where B is the word base. Its top word is 0 only if it is 0.
// Exponents count whole words, so that no operation shifts bits.
type wordFloat struct {
	words []big.Word
	exp   int64
}

func (x wordFloat) isZero() bool { return len(x.words) == 0 || x.words[len(x.words)-1] == 0 }

// multiply returns x y exactly, in the storage of *scratch.
func (x wordFloat) multiply(y wordFloat, scratch *[]big.Word) wordFloat {
	if x.isZero() || y.isZero() {
		return wordFloat{}
	}
	*scratch = limb.MulWords(*scratch, x.words, y.words)
	return wordFloat{limb.Normalize(*scratch), x.exp + y.exp}
}

// invert returns 1/x for x > 0, truncated to more words than x has.
func (x wordFloat) invert() wordFloat {
	shift := 2 * len(x.words)
	quotient := new(big.Int).Lsh(big.NewInt(1), uint(shift*bits.UintSize))
	return wordFloat{quotient.Quo(quotient, new(big.Int).SetBits(x.words)).Bits(), -x.exp - int64(shift)}
}

// A wordFloats is a vector of wordFloat values of width words each, which start at 0.
type wordFloats struct {
	width int
	words []big.Word
	exps  []int64
}

func newWordFloats(count, width int) wordFloats {
	return wordFloats{width, make([]big.Word, count*width), make([]int64, count)}
}

// at returns entry i, which aliases v.
func (v wordFloats) at(i int) wordFloat { return wordFloat{v.words[i*v.width:][:v.width], v.exps[i]} }

// unitBits is the u such that add changes the logarithm of its exact result by less than 2^-u.
// It drops under one unit of each operand from a sum of at least B^(width-1) units, and after a carry under B units from
// one of at least B^width. So the relative error is below 3 B^(1-width).
func (v wordFloats) unitBits() int { return (v.width-1)*bits.UintSize - 2 }

// add adds x to entry i, and truncates the sum.
func (v wordFloats) add(i int, x wordFloat) {
	if x.isZero() {
		return
	}
	z := v.at(i)
	if exp := x.exp + int64(len(x.words)-v.width); z.isZero() || exp > z.exp {
		keptCount := 0
		if !z.isZero() && exp-z.exp < int64(v.width) {
			keptCount = copy(z.words, z.words[exp-z.exp:])
		}
		clear(z.words[keptCount:])
		z.exp, v.exps[i] = exp, exp
	}
	sum, addend := z.words, x.words
	if offset := z.exp - x.exp; offset >= 0 {
		addend = addend[min(offset, int64(len(addend))):]
	} else {
		sum = sum[-offset:]
	}
	var word, carry uint
	for k := range sum {
		var term uint
		if k < len(addend) {
			term = uint(addend[k])
		}
		word, carry = bits.Add(uint(sum[k]), term, carry)
		sum[k] = big.Word(word)
	}
	if carry != 0 {
		copy(z.words, z.words[1:])
		z.words[v.width-1] = 1
		v.exps[i]++
	}
}

// addInt adds the nonnegative integer x to entry i.
func (v wordFloats) addInt(i int, x *big.Int) { v.add(i, wordFloat{words: x.Bits()}) }

// scale multiplies entry i by factor, with the error of one add.
func (v wordFloats) scale(i int, factor wordFloat, scratch *[]big.Word) {
	product := v.at(i).multiply(factor, scratch)
	clear(v.at(i).words)
	v.add(i, product)
}

// enclose returns the ball around entry i with the relative radius 2^-accuracyBits. It takes ownership of the entry.
func (v wordFloats) enclose(i int, accuracyBits uint) ball.Ball {
	x := v.at(i)
	if x.isZero() {
		return ball.Ball{}
	}
	return ball.NewRelative(new(big.Int).SetBits(x.words[:v.width:v.width]), x.exp*bits.UintSize, 1, accuracyBits)
}
