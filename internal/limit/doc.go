// Package limit defines every limit past which a call is rejected, and the checks of predicted result sizes.
// The table in docs/limits.md is generated from these constants by go test ./internal/limit -update.
package limit
