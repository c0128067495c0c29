// Package ball implements midpoint-radius (ball) arithmetic, as in Arb. Every operation returns a ball that contains
// the result for every choice of operands from its argument balls.
//
// A precision is the bit length of the midpoint. The radius is a 30-bit float that is rounded up. Exponents are int64,
// and the cost of an operation is independent of them. A result below 2^-MaxExp becomes a ball around 0, and one
// above 2^MaxExp becomes unbounded. Balls are immutable.
package ball
