(:visible IS NULL OR s IN (SELECT value FROM json_each(:visible)))
