// Package config describes a cluster. It reads kind's config files and kjoin's
// superset of them, applies defaults and validates, all without Docker.
//
// [Read] returns what a file says, and [Cluster.Resolve] turns that, or a
// Cluster built in Go, into the complete description that a cluster is made from.
package config
