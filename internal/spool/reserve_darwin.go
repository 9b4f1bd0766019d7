package spool

func reserve(int, int64, int64) {}
