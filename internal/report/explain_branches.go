package report

import "github.com/gaprof/gaprof/internal/result"

func (p *page) predicates(*result.Explanation) {}

func (p *page) loops(*result.Explanation) {}
