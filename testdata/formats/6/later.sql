UPDATE names SET name = 'first' WHERE n = 1; INSERT INTO names VALUES (3, 'three')
