// Package traffic reads the formats that are plain lists of requests: HTTP archives, access logs, lists of URLs and
// vegeta's targets. Each reader hands its requests to a draft.Sink, and those that read lines keep nothing themselves.
package traffic
