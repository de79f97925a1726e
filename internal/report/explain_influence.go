package report

import "github.com/gaprof/gaprof/internal/result"

func (p *page) influence(*result.Explanation) {}

func (p *page) chain(*result.Explanation) {}
