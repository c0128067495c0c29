package rational

import (
	"math"
	"math/big"
	"math/bits"
)

// CompactInts is a list of integers that stores each int64-sized entry in one word. The zero value is empty.
type CompactInts struct {
	small []int64
	large []*big.Int // nil until an entry overflows int64, then of the same length as small
}

// MakeCompactInts returns n zeros.
func MakeCompactInts(n int) CompactInts { return CompactInts{small: make([]int64, n)} }

// Len is the number of entries.
func (s *CompactInts) Len() int { return len(s.small) }

// Words returns the entries, if they all fit in an int64. None is math.MinInt64.
func (s *CompactInts) Words() ([]int64, bool) { return s.small, s.large == nil }

// Word returns entry i, if it fits in an int64.
func (s *CompactInts) Word(i int) (int64, bool) {
	return s.small[i], s.large == nil || s.large[i] == nil
}

// At returns entry i, which is read-only and may be stored in scratch.
func (s *CompactInts) At(i int, scratch *big.Int) *big.Int {
	if w, ok := s.Word(i); ok {
		return scratch.SetInt64(w)
	}
	return s.large[i]
}

// BitLen is the bit length of entry i.
func (s *CompactInts) BitLen(i int) int {
	if w, ok := s.Word(i); ok {
		return bits.Len64(uint64(max(w, -w)))
	}
	return s.large[i].BitLen()
}

// SetWord sets entry i to w, which is not math.MinInt64.
func (s *CompactInts) SetWord(i int, w int64) {
	s.small[i] = w
	if s.large != nil {
		s.large[i] = nil
	}
}

// Set sets entry i to a copy of x.
func (s *CompactInts) Set(i int, x *big.Int) {
	if x.IsInt64() && x.Int64() != math.MinInt64 {
		s.SetWord(i, x.Int64())
		return
	}
	s.SetOwned(i, new(big.Int).Set(x))
}

// SetOwned is Set for an x that overflows int64. It takes ownership of x.
func (s *CompactInts) SetOwned(i int, x *big.Int) {
	if s.large == nil {
		s.large = make([]*big.Int, len(s.small))
	}
	s.small[i], s.large[i] = 0, x
}

// Truncate discards all but the first n entries.
func (s *CompactInts) Truncate(n int) {
	s.small = s.small[:n]
	if s.large != nil {
		s.large = s.large[:n]
	}
}
