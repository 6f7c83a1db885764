"""Tables as people save them: CSV, TSV, Excel, OpenDocument, Parquet and ARFF."""
