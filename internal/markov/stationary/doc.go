// Package stationary bounds the total variation between a kernel's stationary distribution and a target.
//
// An exact solve is too slow for thousands of states with 53-bit entries, and a small residual proves nothing when the
// chain mixes slowly. So GTH elimination (Grassmann, Taksar and Heyman 1985) or Gauss-Seidel iteration proposes a vector,
// and the Markov chain tree theorem bounds its entrywise relative error, independently of the mixing time.
package stationary
