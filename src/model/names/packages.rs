//! The names that a package goes by.

/// Python modules whose distribution has another name.
const DISTRIBUTIONS: &str = "yaml=pyyaml pil=pillow cv2=opencv-python opencv-python-headless=opencv-python \
    bs4=beautifulsoup4 sklearn=scikit-learn skimage=scikit-image skbio=scikit-bio sksurv=scikit-survival \
    docx=python-docx pptx=python-pptx dotenv=python-dotenv dateutil=python-dateutil fitz=pymupdf jwt=pyjwt \
    bio=biopython serial=pyserial magic=python-magic crypto=pycryptodome openssl=pyopenssl git=gitpython \
    github=pygithub frontmatter=python-frontmatter attr=attrs psycopg2-binary=psycopg2 umap=umap-learn \
    websocket=websocket-client whisper=openai-whisper googleapiclient=google-api-python-client slugify=python-slugify \
    pytorch-lightning=lightning scvi=scvi-tools tdc=pytdc camelot=camelot-py tabula=tabula-py ffmpeg=ffmpeg-python \
    pkg-resources=setuptools mpl-toolkits=matplotlib ruamel=ruamel-yaml";

/// One name for a package, however it is imported or declared.
pub fn distribution(package: &str) -> String {
    let name = package.to_lowercase().replace(['_', '.'], "-");
    let known = DISTRIBUTIONS
        .split_ascii_whitespace()
        .find_map(|pair| pair.strip_prefix(name.as_str())?.strip_prefix('='));
    known.map_or(name, str::to_owned)
}
