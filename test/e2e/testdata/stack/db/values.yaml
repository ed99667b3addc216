serve: false
