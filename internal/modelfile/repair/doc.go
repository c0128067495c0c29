// Package repair converts the rounded numbers in a file to an exactly stochastic matrix, by the rule in docs/files.md.
// It tries shortest float64 decimals, the numbers as written, the simplest fractions within the rounding tolerance
// (continued-fraction convergents, by Legendre's theorem), and row normalization, in that order.
// It also converts percentages, float32 printouts and negative residues, and rejects rates and misspelled names.
package repair
