// Package emcee runs Python's emcee through chaintest.CheckEndPoints, with and without a planted bug.
//
// In the directory of this module, set PEER_PYTHON to an interpreter that has emcee and pandas, and run
//
//	go test -v ./emcee
package emcee
