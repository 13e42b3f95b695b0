INSERT INTO names VALUES (2, 'two')
