// Package sql turns PostgreSQL-flavoured text into a small syntax tree, and
// defines the SQL types and the error type that every later stage shares.
//
// It is a stage of the engine, not part of the supported Go API.
package sql
