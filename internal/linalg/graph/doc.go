// Package graph has the structural algorithms on directed graphs in compressed adjacency form.
//
// Algorithms: strongly connected components (Tarjan 1972), periods by breadth-first search, reachability, the
// approximate minimum degree ordering (AMD; Amestoy, Davis and Duff 1996) with the symbolic factorization that it yields,
// nested dissection with level-set separators (George 1973), and the assembly tree of a multifrontal factorization (Liu 1992).
package graph
