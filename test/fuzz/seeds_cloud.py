import sys
from pathlib import Path

SEEDS = {
    "ini": '# mine\r\n[profile "a b"]\nregion: x ; usual\ns3 =\n  endpoint_url = "y"\n',
    "page": "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
    "<NextContinuationToken>t</NextContinuationToken><Contents><Key>a+b%2B</Key><Size>1</Size>"
    "<ETag>&#34;e&#34;</ETag></Contents><CommonPrefixes><Prefix>c/</Prefix></CommonPrefixes>"
    "</ListBucketResult>",
    "error": "<Error><Code>NoSuchKey</Code></Error>",
    "name": "datasets/owner/name@refs/pr/7%2Fx/data/a.parquet",
}
for name, text in SEEDS.items():
    Path(sys.argv[1], name).write_text(text)
