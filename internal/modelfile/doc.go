// Package modelfile parses and writes the file formats of Markov chains: CSV, JSON, the explicit files of PRISM, Storm and
// MRMC (transitions, labels, states and rewards), Storm's DRN, NIST's Matrix Market, and Graphviz DOT. Each has one source file.
// A parser returns [Contents], whose entries package repair converts to a stochastic matrix. See docs/model-files.md.
package modelfile
