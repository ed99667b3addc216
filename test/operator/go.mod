module github.com/kjoin/kjoin/test/operator

go 1.26.0
