package port

import (
	"errors"
	"net/url"
)

func (a *Agent) diagnose(string, url.Values) ([]byte, error) { return nil, errors.ErrUnsupported }
