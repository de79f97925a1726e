package server

import "net/http"

func (s *Server) pages(_ *http.ServeMux) {}
